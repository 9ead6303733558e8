"""Scalar functions: from a decorated Python function to a loaded kernel."""

"""The stream engine, beside RetractorDB and the same arithmetic in NumPy and Numba."""

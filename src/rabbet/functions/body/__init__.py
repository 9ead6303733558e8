"""The front end: Numba types and lowers a body, under the rules that rabbet adds."""

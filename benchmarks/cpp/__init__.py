"""C++ from compiled loops, from Python and from SQL."""

"""The compiled engine, on Numba."""

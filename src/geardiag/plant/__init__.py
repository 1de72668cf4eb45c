"""The physical model of the nose gear. Nothing is imported here, so `parameters` loads without Numba."""

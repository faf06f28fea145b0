"""Arithmetic on windows, grids and polygons."""

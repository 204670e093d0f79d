"""A table of points, and the geometry that clustering and the indices share."""

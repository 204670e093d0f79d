"""Scenes: pixels on a grid, read a window at a time, and the ways to visit them."""

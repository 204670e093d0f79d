"""Comparing a map with a reference."""

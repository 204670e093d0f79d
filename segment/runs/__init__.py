"""Whole runs: one scene or many, from sources to files in the output folder."""

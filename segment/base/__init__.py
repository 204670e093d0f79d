"""Small values and helpers that every other folder shares. Nothing here knows of files or models."""

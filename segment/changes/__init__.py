"""Finding what changed between two dates of one place."""

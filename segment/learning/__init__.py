"""Choosing questions, and learning the user's classes from the answers. docs/teaching.md gives the method."""

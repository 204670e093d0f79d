"""Cut a scene into objects, and give each one class."""

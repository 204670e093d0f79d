"""From a model and a scene to labels, and what is gathered on the way."""

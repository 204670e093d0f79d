"""From a sample to a model, and from a model to labels."""

"""From a sample to a model."""

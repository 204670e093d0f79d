"""Land-cover maps from multiband scenes, with no training data."""

__version__ = "0.1.0"

"""From band values to the features that are clustered."""

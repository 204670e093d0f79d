"""From what the user gave to sources: lists of assets with their facts."""

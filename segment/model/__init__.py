"""The model: what a fit produces, an edit changes, and labelling needs."""

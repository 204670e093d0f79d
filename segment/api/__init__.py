"""The public functions, by job. Their keywords are the command's flags: `--labels-only` is `labels_only=True`.

The defaults here are those of the records in `base.options`, which is their one home.
"""

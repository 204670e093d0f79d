"""Tasks for a Dask worker, which must be able to import them."""

import os


def die_at(fatal, item, workers):
    if item == fatal:
        os._exit(1)
    return item


def fail_with(kind, item, workers):
    raise kind("the error of a task")

"""Dated scenes with clouds, for tests."""

import numpy as np

from tests import scenes

NAMES = ("blue", "green", "red", "nir")
CLEAR, CLOUD = 4, 9  # in Sentinel-2's scene classification


def clouded(values, where):
    """The bands with a cloud, and then a band that marks it."""
    marks = np.full(values.shape[1:], CLEAR, values.dtype)
    marks[where] = CLOUD
    return np.concatenate([np.where(marks == CLOUD, 8000, values).astype(values.dtype), marks[None]])


def write_dated(folder, month, values):
    return scenes.write(folder / f"field_2024-0{month + 4}-15.tif", values, (*NAMES, "SCL"))


def season(truth):
    """(dates, bands, rows, columns) in which covers 2 and 3 differ only at the middle date, when one is in leaf."""
    spectra = [scenes.SPECTRA[[0, 1, 2, 2]], scenes.SPECTRA, scenes.SPECTRA[[0, 1, 2, 2]]]
    return np.array([scenes.paint(truth, seed=date, spectra=own) for date, own in enumerate(spectra)])

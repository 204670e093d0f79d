"""Small rasters for tests, with known classes."""

from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin
from sklearn.metrics import adjusted_rand_score

from segment.base.bands import Band, BandSet
from segment.raster.grid import Grid
from segment.scenes.scene import LATTICE, Pixels, SceneInfo

SAMPLES = Path(__file__).parent.parent / "sample_scenes"
RELEASED = Path(__file__).parent / "released"  # files as each released format stored them
OLINDA = SAMPLES / "olinda_landsat7.tif"
SENTINEL2 = SAMPLES / "sentinel2_l1c_bands"
UTM = {"crs": "EPSG:32633", "transform": from_origin(500_000, 5_000_000, 10, 10)}
# Blue, green, red, near infrared and two short-wave bands, as reflectance times 10,000.
SPECTRA = np.array(
    [
        [500, 450, 300, 150, 80, 60],  # water
        [300, 550, 300, 3400, 1500, 600],  # forest
        [1300, 1700, 2200, 2800, 3600, 3100],  # soil
        [900, 1300, 1100, 4800, 2900, 1500],  # crops
    ]
)


def patches(height=96, width=120, classes=4, side=24):
    rows, columns = np.indices((height, width)) // side
    return (rows * (classes - 1) + columns) % classes


def paint(truth, bands=4, noise=25, seed=0, spectra=SPECTRA):
    values = np.moveaxis(spectra[truth, :bands], -1, 0)
    return (values + np.random.default_rng(seed).normal(0, noise, values.shape)).clip(1).astype("uint16")


def write(path, values, descriptions=None, colorinterp=None, **profile):
    values = values if values.ndim == 3 else values[None]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shape = {"count": len(values), "height": values.shape[1], "width": values.shape[2], "dtype": values.dtype}
    with rasterio.open(path, "w", **({"driver": "GTiff"} | UTM | shape | profile)) as dataset:
        if colorinterp:
            dataset.colorinterp = [rasterio.enums.ColorInterp[name] for name in colorinterp]
        if descriptions:
            dataset.descriptions = descriptions
        dataset.write(values)
    return str(path)


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def shifted(rows=0, columns=0, size=10):
    """The UTM grid with its corner moved by whole 10 m pixels."""
    return from_origin(500_000 + 10 * columns, 5_000_000 - 10 * rows, size, size)


def write_tiles(folder, values, side):
    return [
        write(
            folder / f"t_{top}_{left}.tif",
            values[:, top : top + side, left : left + side],
            transform=shifted(top, left),
        )
        for top in range(0, values.shape[1], side)
        for left in range(0, values.shape[2], side)
    ]


def ari(one, other):
    return adjusted_rand_score(np.ravel(one), np.ravel(other))


def visible(folder):
    """The names in a folder, without its hidden state."""
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


class FormulaScene:
    """A scene of any size that takes no memory: functions of row and column give its bands and their validity."""

    def __init__(self, height, width, bands_at, is_valid=None):
        self.bands_at = bands_at
        self.is_valid = is_valid
        count = len(bands_at(np.zeros((1, 1), int), np.zeros((1, 1), int)))
        bands = tuple(Band(f"band {position}", position) for position in range(1, count + 1))
        grid = Grid(height, width)
        self.info = SceneInfo(
            name="formula",
            grid=grid,
            extent=grid.window,
            band_set=BandSet(bands, count, None, None),
            dtype=np.dtype("float32"),
            scales=np.ones(count),
            offsets=np.zeros(count),
            block_shape=LATTICE,
        )

    def read(self, window, out=None, within=None):
        rows, columns = np.ogrid[window.top : window.bottom, window.left : window.right]
        if out is None:
            out = np.empty((self.info.band_count, *window.shape), self.info.dtype)
        for band, values in zip(out, self.bands_at(rows, columns), strict=True):
            band[:] = values
        valid = np.ones(window.shape, bool)
        if within is not None:
            valid &= within
        if self.is_valid:
            valid &= self.is_valid(rows, columns)
        return Pixels(out, valid)

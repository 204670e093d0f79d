"""Scenes for timing, made on first use. They mirror a real scene with noise added, so they compress like imagery."""

import json
import math
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import Affine
from rasterio.windows import Window

SAMPLES = Path(__file__).parent.parent / "sample_scenes"
SMALL = SAMPLES / "olinda_landsat7.tif"
TILE_SIDE = 10980
STRIPS = {"tiled": False, "blockysize": 1}

BYTE_GAIN = 40  # spreads bytes over the range of scaled reflectance
MANY_BANDS = 32  # Beyond this, fewer rows are made at a time.
SENTINEL2_METRES = {
    **dict.fromkeys(["B02", "B03", "B04", "B08"], 10),
    **dict.fromkeys(["B05", "B06", "B07", "B8A", "B11", "B12"], 20),
}

VRT = """\
<VRTDataset rasterXSize="{width}" rasterYSize="{height}">
<SRS>{crs}</SRS>
<GeoTransform>{transform}</GeoTransform>
{bands}</VRTDataset>
"""
VRT_BAND = """\
<VRTRasterBand dataType="UInt16" band="{band}" blockXSize="512" blockYSize="512">
{sources}</VRTRasterBand>
"""
VRT_SOURCE = """\
<SimpleSource>
  <SourceFilename relativeToVRT="1">{name}</SourceFilename>
  <SourceBand>{band}</SourceBand>
  <SrcRect xOff="0" yOff="0" xSize="{side}" ySize="{side}"/>
  <DstRect xOff="{left}" yOff="{top}" xSize="{side}" ySize="{side}"/>
</SimpleSource>
"""


def mirrored(indices, length):
    """Fold indices into 0..length - 1, back and forth, so that repeats meet without a seam."""
    folded = indices % (2 * length)
    return np.where(folded < length, folded, 2 * length - 1 - folded)


def mixed_band(real, place):
    """The band at a place among the real ones. A fraction mixes two neighbours."""
    share = place % 1
    below = real[math.floor(place)]
    above = real[math.ceil(place)]
    return below * (1 - share) + above * share


def noisy_strips(pattern, side, dtype, valid_share):
    """Yield the windows and values of a square that repeats a (bands, rows, columns) pattern, with noise."""
    band_count, pattern_height, pattern_width = pattern.shape
    noise = 1 if dtype == "uint8" else 20
    highest = 255 if dtype == "uint8" else 65535
    strip_height = 256 if band_count > MANY_BANDS else 512
    valid_side = side * valid_share**0.5
    rng = np.random.default_rng(0)

    columns = np.arange(side)
    for top in range(0, side, strip_height):
        rows = np.arange(top, min(top + strip_height, side))
        strip = pattern[:, mirrored(rows, pattern_height)]
        strip = strip[:, :, mirrored(columns, pattern_width)]
        strip = strip + rng.integers(-noise, noise, strip.shape, dtype="int32")
        strip = strip.clip(1, highest)
        strip[:, rows >= valid_side] = 0
        strip[:, :, columns >= valid_side] = 0
        yield Window(0, top, side, len(rows)), strip.astype(dtype)


def write(path, side, bands, dtype="uint16", valid_share=1.0, source=SMALL, **layout):
    """Write a square scene unless it exists, and return its path.

    `bands` are places among the source's bands, and `layout` overrides the creation options.
    """
    if path.exists():
        return path
    with rasterio.open(source) as dataset:
        real = dataset.read().astype("float32")
        placement = {"crs": dataset.crs, "transform": dataset.transform}
    pattern = np.array([mixed_band(real, place) for place in bands])
    if real.max() <= 255 and dtype != "uint8":
        pattern = pattern * BYTE_GAIN

    profile = {
        "driver": "GTiff",
        "width": side,
        "height": side,
        "count": len(pattern),
        "dtype": dtype,
        "nodata": None if valid_share == 1 else 0,
        "tiled": True,
        "blockxsize": 512,
        "blockysize": 512,
        "compress": "deflate",
        "predictor": 2,
        "photometric": "MINISBLACK",
        "num_threads": 2,
        **placement,
        **layout,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    with rasterio.open(unfinished, "w", **profile) as dataset:
        for window, strip in noisy_strips(pattern.astype("int32"), side, dtype, valid_share):
            dataset.write(strip, window=window)
    return unfinished.rename(path)


def standard(folder):
    """The three scenes of the main table, by name."""
    return {
        "small": SMALL,
        "medium": write(folder / "medium.tif", 2048, range(6)),
        "tile": write(folder / "tile.tif", TILE_SIDE, range(4)),
    }


def mosaic(tile, across, down):
    """Write a VRT that repeats the tile, and return its path."""
    with rasterio.open(tile) as dataset:
        side = dataset.width
        band_numbers = dataset.indexes
        crs = dataset.crs.wkt
        transform = ",".join(map(str, dataset.transform.to_gdal()))

    bands = ""
    for band in band_numbers:
        sources = ""
        for column, row in product(range(across), range(down)):
            sources += VRT_SOURCE.format(name=tile.name, band=band, side=side, left=column * side, top=row * side)
        bands += VRT_BAND.format(band=band, sources=sources)
    text = VRT.format(width=across * side, height=down * side, crs=crs, transform=transform, bands=bands)
    path = tile.with_name(f"mosaic_{across}x{down}.vrt")
    path.write_text(text)
    return path


def band_files(folder):
    """A folder that holds a full tile of four bands, one file each."""
    for band in range(4):
        write(folder / f"B{band + 1}.tif", TILE_SIDE, [band])
    return folder


def sentinel2(folder):
    """A folder that holds ten bands of a full tile, four at 10 m and six at 20 m."""
    for name, metres in SENTINEL2_METRES.items():
        source = SAMPLES / "sentinel2_l1c_bands" / f"{name}.tif"
        write(folder / f"{name}.tif", TILE_SIDE * 10 // metres, [0], source=source)
    return folder


def shifted_tiles(folder, tile, step=10_002):
    """A folder of four copies of a tile, which overlap as those of Sentinel-2 do."""
    folder.mkdir(exist_ok=True)
    for column, row in product(range(2), range(2)):
        path = folder / f"tile_{row}_{column}.tif"
        if not path.exists():
            shutil.copy(tile, path)
            with rasterio.open(path, "r+") as dataset:
                dataset.transform = dataset.transform @ Affine.translation(column * step, row * step)
    return folder


def later_date(scene):
    """A copy of a scene with another gain and noise, a pixel further east, and one block in fifty upside down."""
    path = scene.with_stem(f"{scene.stem}_later")
    if path.exists():
        return path
    rng = np.random.default_rng(0)
    with rasterio.open(scene) as earlier:
        profile = earlier.profile | {"predictor": 2, "transform": earlier.transform @ Affine.translation(1, 0)}
        with rasterio.open(path, "w", **profile, num_threads=2, photometric="MINISBLACK") as later:
            for _, window in earlier.block_windows(1):
                values = earlier.read(window=window)
                if rng.random() < 1 / 50:
                    values = values[:, ::-1]
                later.write(values - values // 8 + rng.integers(0, 20, values.shape, values.dtype), window=window)
    return path


def cloudy_dates(folder, count):
    """The STAC items of a tile on some dates. Each has the same four bands, and cloud on another third of it."""
    bands = [write(folder / f"{name}.tif", TILE_SIDE, [at]) for at, name in enumerate(["B02", "B03", "B04", "B08"])]
    with rasterio.open(bands[0]) as dataset:
        profile = dataset.profile
    half = TILE_SIDE // 2
    profile.update(dtype="uint8", width=half, height=half, transform=profile["transform"] @ Affine.scale(2))

    items = []
    for date in range(count):
        own = folder / f"date_{date}"
        if not own.exists():
            own.mkdir()
            for band in bands:
                (own / band.name).hardlink_to(band)
            is_cloud = np.random.default_rng(date).random((half // 90, half // 90)) < 1 / 3
            with rasterio.open(own / "SCL.tif", "w", **profile) as dataset:
                dataset.write(np.where(is_cloud, 9, 4).astype("uint8").repeat(90, 0).repeat(90, 1), 1)
        items.append(stac_item(own, f"2024-06-{date + 1:02}"))
    path = folder / "items.json"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    return path


def stac_item(folder, day):
    assets = {}
    for path in sorted(folder.glob("*.tif")):
        with rasterio.open(path) as dataset:
            assets[path.stem] = {
                "href": str(path),
                "type": "image/tiff; application=geotiff",
                "roles": ["data"],
                "proj:epsg": dataset.crs.to_epsg(),
                "proj:shape": dataset.shape,
                "proj:transform": dataset.transform[:6],
                "raster:bands": [{"data_type": dataset.dtypes[0], "nodata": 0}],
            }
    extensions = [f"https://stac-extensions.github.io/{name}/v1.1.0/schema.json" for name in ("projection", "raster")]
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": extensions,
        "id": folder.name,
        "geometry": None,
        "properties": {"datetime": f"{day}T10:00:00Z", "platform": "sentinel-2a", "s2:processing_baseline": "03.00"},
        "links": [],
        "assets": assets,
    }


def tiles(folder, scene, count, side=256):
    """A folder of tiles that lie side by side, cut from a scene. Its rows repeat if it is too small for all."""
    if folder.exists():
        return folder
    unfinished = folder.with_suffix(".part")
    unfinished.mkdir(exist_ok=True)
    with rasterio.open(scene) as dataset:
        across = dataset.width // side
        profile = dataset.profile
        profile.update(width=side, height=side, blockxsize=side, blockysize=side)
        profile.update(predictor=2, photometric="MINISBLACK")
        for number in range(count):
            row, column = divmod(number, across)
            window = Window(column * side, row % across * side, side, side)
            profile["transform"] = dataset.transform @ Affine.translation(column * side, row * side)
            with rasterio.open(unfinished / f"tile_{number}.tif", "w", **profile) as tile:
                tile.write(dataset.read(window=window))
    return unfinished.rename(folder)

"""Scenes for timing, made on first use. They mirror a real scene with noise added, so they compress like imagery."""

from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import Affine
from rasterio.windows import Window

SAMPLES = Path(__file__).parent.parent / "sample_scenes"
SMALL = SAMPLES / "olinda_landsat7.tif"
TILE_SIDE = 10980
STRIPS = {"tiled": False, "blockysize": 1}


def mirrored(indices, length):
    folded = indices % (2 * length)
    return np.where(folded < length, folded, 2 * length - 1 - folded)


def write(path, side, bands, dtype="uint16", valid_share=1.0, source=SMALL, **layout):
    """`bands` are places among the source's bands; a fraction mixes two neighbours."""
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(source) as dataset:
        real, crs, transform = dataset.read().astype("float32"), dataset.crs, dataset.transform
    gain = 40 if real.max() <= 255 and dtype != "uint8" else 1
    mixed = np.array([real[int(at)] * (1 - at % 1) + real[int(np.ceil(at))] * (at % 1) for at in bands]) * gain
    mixed, rng, noise = mixed.astype("int32"), np.random.default_rng(0), 1 if dtype == "uint8" else 20
    profile = {"driver": "GTiff", "width": side, "height": side, "count": len(mixed), "dtype": dtype, "crs": crs}
    profile |= {"transform": transform, "nodata": None if valid_share == 1 else 0}
    profile |= {
        "tiled": True,
        "blockxsize": 512,
        "blockysize": 512,
        "compress": "deflate",
        "predictor": 2,
        "photometric": "MINISBLACK",
    }
    columns, height = mirrored(np.arange(side), real.shape[2]), 256 if len(mixed) > 32 else 512
    with rasterio.open(path.with_suffix(".part"), "w", num_threads=2, **profile | layout) as dataset:
        for top in range(0, side, height):
            rows = np.arange(top, min(top + height, side))
            strip = mixed[:, mirrored(rows, real.shape[1])][:, :, columns]
            strip = (strip + rng.integers(-noise, noise, strip.shape, dtype="int32")).clip(
                1, 255 if dtype == "uint8" else 65535
            )
            if valid_share < 1:
                strip *= np.maximum(rows[:, None], np.arange(side)) < side * valid_share**0.5
            dataset.write(strip.astype(dtype), window=Window(0, top, side, len(rows)))
    return path.with_suffix(".part").rename(path)


def standard(folder):
    return {
        "small": SMALL,
        "medium": write(folder / "medium.tif", 2048, range(6)),
        "tile": write(folder / "tile.tif", TILE_SIDE, range(4)),
    }


def mosaic(tile, across, down):
    """A VRT that repeats the tile."""
    with rasterio.open(tile) as dataset:
        side, count, crs, transform = dataset.width, dataset.count, dataset.crs, dataset.transform
    box = f'xSize="{side}" ySize="{side}"'
    bands = "".join(
        f'<VRTRasterBand dataType="UInt16" band="{band}" blockXSize="512" blockYSize="512">'
        + "".join(
            f'<SimpleSource><SourceFilename relativeToVRT="1">{tile.name}</SourceFilename>'
            f"<SourceBand>{band}</SourceBand>"
            f'<SrcRect xOff="0" yOff="0" {box}/><DstRect xOff="{x * side}" yOff="{y * side}" {box}/></SimpleSource>'
            for x in range(across)
            for y in range(down)
        )
        + "</VRTRasterBand>"
        for band in range(1, count + 1)
    )
    path = tile.with_name(f"mosaic_{across}x{down}.vrt")
    path.write_text(
        f'<VRTDataset rasterXSize="{across * side}" rasterYSize="{down * side}"><SRS>{crs.wkt}</SRS>'
        f"<GeoTransform>{','.join(map(str, transform.to_gdal()))}</GeoTransform>{bands}</VRTDataset>"
    )
    return path


def band_files(folder):
    for band in range(4):
        write(folder / f"B{band + 1}.tif", TILE_SIDE, [band])
    return folder


def sentinel2(folder):
    """Ten bands of a full tile, four at 10 m and six at 20 m."""
    for name in ("B02", "B03", "B04", "B08", "B05", "B06", "B07", "B8A", "B11", "B12"):
        step = 1 if name in ("B02", "B03", "B04", "B08") else 2
        write(folder / f"{name}.tif", TILE_SIDE // step, [0], source=SAMPLES / "sentinel2_l1c_bands" / f"{name}.tif")
    return folder


def tiles(folder, scene, count, side=256):
    """Tiles that lie side by side, cut from a scene."""
    if folder.exists():
        return folder
    partial = folder.with_suffix(".part")
    partial.mkdir(exist_ok=True)
    with rasterio.open(scene) as dataset:
        across = dataset.width // side
        profile = dataset.profile | {"width": side, "height": side, "blockxsize": side, "blockysize": side}
        for at in range(count):
            row, column = divmod(at, across)
            transform = dataset.transform @ Affine.translation(column * side, row * side)
            with rasterio.open(
                partial / f"tile_{at}.tif",
                "w",
                predictor=2,
                photometric="MINISBLACK",
                **profile | {"transform": transform},
            ) as tile:
                tile.write(dataset.read(window=Window(column * side, row % across * side, side, side)))
    return partial.rename(folder)

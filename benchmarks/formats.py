"""The timing scenes in the forms that people download, made on first use."""

import json
import tarfile
import zipfile
from itertools import product

import numpy as np
import rasterio
import rasterio.shutil
import scenes
from rasterio.warp import transform
from rasterio.windows import Window

SIDE = 6000
LANDSAT = "LC08_L2SP_214065_20230601_20230607_02_T1"
# Each band of a Sentinel-2 tile, and the band of the timing tile that stands for it.
BANDS_AT_10_M = {"B02": 1, "B03": 2, "B04": 3, "B08": 4}
BANDS_AT_20_M = {"B05": 3, "B06": 4, "B07": 4, "B8A": 4, "B11": 2, "B12": 1}

PART = """\
<ComplexSource>
  <SourceFilename relativeToVRT="1">{name}</SourceFilename>
  <SourceBand>{band}</SourceBand>
  <SourceProperties RasterXSize="{side}" RasterYSize="{side}" DataType="UInt16" BlockXSize="512" BlockYSize="512"/>
  <SrcRect xOff="0" yOff="0" xSize="{side}" ySize="{side}"/>
  <DstRect xOff="{left}" yOff="{top}" xSize="{side}" ySize="{side}"/>
  <NODATA>0</NODATA>
</ComplexSource>
"""
BAND_OF_PARTS = '<VRTRasterBand dataType="UInt16" band="{band}"><NoDataValue>0</NoDataValue>\n{parts}</VRTRasterBand>\n'


def downloads(folder):
    """For each form, the scene to map and the rasters that hold its pixels."""

    def tiff(name, **layout):
        return scenes.write(folder / f"{name}.tif", SIDE, range(4), **layout)

    tiled = tiff("tiled")
    picture = scenes.write(folder / "picture.tif", SIDE, [2, 1, 0], dtype="uint8")
    files = {
        "DEFLATE, 512-pixel blocks": tiled,
        "DEFLATE, 1,024-pixel blocks": tiff("large_blocks", blockxsize=1024, blockysize=1024),
        "LZW, 128-pixel blocks": tiff("lzw_tiled", compress="lzw", predictor=1, blockxsize=128, blockysize=128),
        "LZW, one-row strips": tiff("lzw_strips", compress="lzw", predictor=1, **scenes.STRIPS),
        "DEFLATE, one strip": tiff("one_strip", tiled=False, blockysize=SIDE),
        "Uncompressed strips": tiff("plain", compress=None, predictor=1, **scenes.STRIPS),
        "PNG": converted(picture, "picture.png", driver="PNG"),
        "JPEG": converted(picture, "picture.jpg", driver="JPEG"),
    }
    forms = {name: (path, [path]) for name, path in files.items()}

    netcdf = converted(tiled, "cube.nc", driver="netCDF", format="NC4", compress="DEFLATE")
    forms["NetCDF, a chunk for each row"] = netcdf, subdatasets(netcdf)
    zarr = converted(tiled, "cube.zarr", driver="Zarr", compress="ZLIB", blocksize="1,2048,2048")
    forms["Zarr, 2,048-pixel chunks"] = zarr, subdatasets(zarr)
    archive = zipped(files["Uncompressed strips"])
    forms["A zip of uncompressed strips"] = archive, [f"/vsizip/{archive}/plain.tif"]

    bands = sorted(landsat(folder / LANDSAT).iterdir())
    for suffix, mode in ((".tar", "w"), (".tar.gz", "w:gz")):
        archive = tarred(bands, folder / f"{LANDSAT}{suffix}", mode)
        forms[f"Landsat, {suffix}"] = archive, [f"/vsitar/{archive}/{band.name}" for band in bands]
    return forms


def converted(scene, name, **options):
    path = scene.with_name(name)
    if not path.exists():
        rasterio.shutil.copy(scene, path, **options)
    return path


def subdatasets(path):
    with rasterio.open(path) as dataset:
        return [name for name in dataset.subdatasets if not name.endswith(("/X", "/Y"))] or [path]


def landsat(folder):
    """Six bands, stored as those of Collection 2 are."""
    for at, number in enumerate((2, 3, 4, 5, 6, 7)):
        scenes.write(folder / f"{LANDSAT}_SR_B{number}.TIF", SIDE, [at], blockxsize=256, blockysize=256, nodata=0)
    return folder


def tarred(files, path, mode):
    if not path.exists():
        with tarfile.open(path, mode) as archive:
            for file in files:
                archive.add(file, file.name)
    return path


def zipped(path):
    """A zip of a file, which is deflated, or of a folder's files, which are stored as in a SAFE product."""
    target = path.with_suffix(".zip")
    if not target.exists():
        method = zipfile.ZIP_STORED if path.is_dir() else zipfile.ZIP_DEFLATED
        with zipfile.ZipFile(target, "w", method, compresslevel=1) as archive:
            for file in path.iterdir() if path.is_dir() else [path]:
                archive.write(file, file.name)
    return target


def jpeg2000_tile(folder, tile):
    """Ten band files that are coded like those of a Sentinel-2 product."""
    rng = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    for name, index in (BANDS_AT_10_M | BANDS_AT_20_M).items():
        step, block = (1, 1024) if name in BANDS_AT_10_M else (2, 640)
        path = folder / f"T33UXP_20230601T100031_{name}_{10 * step}m.jp2"
        if path.exists():
            continue
        with rasterio.open(tile) as dataset:
            band = dataset.read(index)[::step, ::step]
            place = {"crs": dataset.crs, "transform": dataset.transform @ rasterio.Affine.scale(step)}
        if step > 1:
            band = band + rng.integers(0, 24, band.shape, dtype="uint16")
        coding = {"reversible": "YES", "quality": 100, "blockxsize": block, "blockysize": block, "resolutions": 5}
        with rasterio.open(path, "w", "JP2OpenJPEG", *band.shape, 1, dtype="uint16", **place, **coding) as dataset:
            dataset.write(band, 1)
    return folder


def mosaic_with_nodata(folder, tile):
    """The tile cut in nine, off its blocks' lines, under a VRT such as gdalbuildvrt writes."""
    path = folder / "mosaic.vrt"
    if path.exists():
        return path
    folder.mkdir(exist_ok=True)
    with rasterio.open(tile) as dataset:
        side = dataset.width // 3
        places = {f"part_{top}_{left}.tif": (top, left) for top, left in product(range(0, 3 * side, side), repeat=2)}
        for name, (top, left) in places.items():
            window = Window(left, top, side, side)
            own = {"width": side, "height": side, "transform": dataset.window_transform(window), "nodata": 0}
            coding = {"predictor": 2, "num_threads": 2, "photometric": "MINISBLACK"}
            with rasterio.open(folder / name, "w", **dataset.profile | own | coding) as part:
                part.write(dataset.read(window=window))

        bands = ""
        for band in dataset.indexes:
            parts = [PART.format(name=name, band=band, side=side, top=y, left=x) for name, (y, x) in places.items()]
            bands += BAND_OF_PARTS.format(band=band, parts="".join(parts))
        geotransform = ",".join(map(str, dataset.transform.to_gdal()))
        size = {"width": dataset.width, "height": dataset.height}
        path.write_text(scenes.VRT.format(crs=dataset.crs.wkt, transform=geotransform, bands=bands, **size))
    return path


def boundary(scene, vertices, holes):
    """A GeoJSON file of a wavy ring that holds two thirds of a scene, with some small square holes in its middle."""
    path = scene.with_name(f"boundary_{vertices}_{holes}.geojson")
    if path.exists():
        return path
    angles = np.linspace(0, 2 * np.pi, vertices)
    radii = 0.46 + 0.02 * np.sin(40 * angles) + np.random.default_rng(0).uniform(0, 0.002, vertices)
    outer = 0.5 + radii * np.array([np.cos(angles), np.sin(angles)])
    outer[:, -1] = outer[:, 0]
    steps = np.linspace(0.2, 0.8, round(holes**0.5))
    square = np.array([[0, 0, 1, 1, 0], [0, 1, 1, 0, 0]]) * 0.001
    rings = [outer, *(square + np.array([[x], [y]]) for x, y in product(steps, steps))]
    with rasterio.open(scene) as dataset:
        points = dataset.transform @ tuple(np.hstack(rings) * dataset.width)
        degrees = np.transpose(transform(dataset.crs, "OGC:CRS84", *points))
    ends = np.cumsum([ring.shape[1] for ring in rings])[:-1]
    path.write_text(json.dumps({"type": "Polygon", "coordinates": [ring.tolist() for ring in np.split(degrees, ends)]}))
    return path

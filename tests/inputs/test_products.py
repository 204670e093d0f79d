"""Band files, and Landsat and Sentinel-2 products."""

import shutil

import numpy as np
import pytest

import segment
from segment.base.options import ReadOptions
from segment.inputs.finding import find_sources
from segment.inputs.quality import quality_named
from tests import scenes
from tests.scenes import ari, shifted, write

L8 = "LC08_L2SP_008059_20191201_20200825_02_T1"
L7 = "LE07_L2SP_008059_20011201_20200825_02_T1"
SAFE = "S2A_MSIL2A_20230821T221941_N0509_R029_T01KAB_20230822T021825.SAFE"
S2_BANDS = {
    "B02": (0, 10),
    "B03": (1, 10),
    "B04": (2, 10),
    "B08": (3, 10),
    "B11": (4, 20),
    "B12": (5, 20),
    "B01": (0, 60),
}


def landsat(folder, truth, product=L8, metadata=True):
    """A Collection 2 Level 2 product. Rows 0-3 are fill, 4-7 cloud and 8-11 shadow."""
    numbers = (2, 3, 4, 5, 6, 7) if product[3] == "8" else (1, 2, 3, 4, 5, 7)
    stored = ((scenes.paint(truth, 6) / 10_000 + 0.2) / 2.75e-5).astype("uint16")
    stored[:, :4] = 0
    quality = np.full(truth.shape, 21824, "uint16")
    quality[:4], quality[4:8], quality[8:12] = 1, 22280, 23888
    for number, band in zip(numbers, stored, strict=True):
        write(folder / f"{product}_SR_B{number}.TIF", band)
    write(folder / f"{product}_QA_PIXEL.TIF", quality)
    write(folder / f"{product}_ST_EMIS.TIF", stored[0])
    (folder / f"{product}_thumb_small.jpeg").write_bytes(b"preview")

    def group(name, lines):
        return f"GROUP = {name}\n" + "".join(f"  {line}\n" for line in lines) + f"END_GROUP = {name}\n"

    def factors(scale, offset):
        return [f"REFLECTANCE_{kind}_BAND_{n} = {x}" for n in numbers for kind, x in (("MULT", scale), ("ADD", offset))]

    contents = group("PRODUCT_CONTENTS", [f'FILE_NAME_BAND_{n} = "{product}_SR_B{n}.TIF"' for n in numbers])
    contents += group("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS", factors(2.75e-5, -0.2))
    contents += group("LEVEL1_RADIOMETRIC_RESCALING", factors(2e-5, -0.1))
    if metadata:
        (folder / f"{product}_MTL.txt").write_text(group("LANDSAT_METADATA_FILE", [contents]))
    return folder


def sentinel2(folder, truth, offset):
    """An L2A product. Rows 0-5 are cloud."""
    listed = []
    reflectance = scenes.paint(truth, 6)
    classes = np.where(np.indices(truth.shape)[0] < 6, 9, 4).astype("uint8")
    layers = [(name, size, reflectance[at] + np.uint16(-offset)) for name, (at, size) in S2_BANDS.items()]
    for name, size, band in [*layers, ("B02", 20, reflectance[0] * 0), ("SCL", 20, classes), ("AOT", 10, classes)]:
        listed.append(f"GRANULE/L2A/IMG_DATA/R{size}m/T01KAB_20230821T221941_{name}_{size}m")
        coarse = band[:: size // 10, :: size // 10]
        write(
            folder / f"{listed[-1]}.jp2",
            coarse,
            driver="JP2OpenJPEG",
            quality=100,
            reversible=True,
            transform=shifted(size=size),
        )
    files = "".join(f"<IMAGE_FILE>{name}</IMAGE_FILE>" for name in listed)
    offsets = "".join(f'<BOA_ADD_OFFSET band_id="{at}">{offset}</BOA_ADD_OFFSET>' for at in range(13)) * bool(offset)
    scale = "<BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE>"
    (folder / "MTD_MSIL2A.xml").write_text(f"<Product>{files}{scale}{offsets}</Product>")
    return folder


@pytest.mark.parametrize("archive", [None, "tar", "gztar", "zip"])
def test_landsat_is_scaled_and_masked(tmp_path, truth, archive):
    path = landsat(tmp_path / "download", truth)
    result = segment.run(shutil.make_archive(tmp_path / L8, archive, path) if archive else path, k=4)
    assert result.model.band_names == ["B2", "B3", "B4", "B5", "B6", "B7"]
    assert not result.labels[:12].any() and ari(result.labels[12:], truth[12:]) == 1
    assert result.classes[0].mean == pytest.approx(scenes.SPECTRA[0] / 10_000, abs=5e-4)
    assert any("8.7% of the data" in note for note in result.notes)
    assert len(list(tmp_path.iterdir())) == 1 + bool(archive)


def test_keep_clouds_keeps_all_but_fill(tmp_path, truth):
    labels = segment.run(landsat(tmp_path, truth), k=4, keep_clouds=True).labels
    assert not labels[:4].any() and labels[4:].all()


def test_a_listed_band_that_is_missing_is_an_error_unless_unused(tmp_path, truth):
    (landsat(tmp_path, truth) / f"{L8}_SR_B6.TIF").unlink()
    with pytest.raises(segment.InputError, match="lacks B6"):
        segment.run(tmp_path)
    assert segment.run(tmp_path, bands="red,B05", k=3).model.band_names == ["B4", "B5"]


def test_a_landsat_8_model_finds_its_bands_in_landsat_7_by_role(tmp_path, truth):
    fitted = segment.run(landsat(tmp_path / "8", truth), k=4)
    assert np.array_equal(segment.apply(fitted.model, landsat(tmp_path / "7", truth, L7)).labels, fitted.labels)
    bare = landsat(tmp_path / "bare", truth, metadata=False)
    assert np.array_equal(segment.apply(fitted.model, bare).labels, fitted.labels)
    with pytest.raises(segment.InputError, match=r"raw numbers.*reflectance"):
        segment.apply(fitted.model, scenes.paint(truth, 6))


@pytest.mark.parametrize("zipped", [False, True])
def test_one_model_fits_two_sentinel_2_baselines(tmp_path, truth, zipped):
    new = sentinel2(tmp_path / "new" / SAFE, truth, -1000)
    fitted = segment.run(shutil.make_archive(tmp_path / SAFE[:-5], "zip", new.parent) if zipped else new, k=4)
    assert fitted.model.band_names == ["B02", "B03", "B04", "B08", "B11", "B12"]
    assert not fitted.labels[:6].any() and ari(fitted.labels[6:], truth[6:]) == 1
    assert fitted.classes[0].mean == pytest.approx(scenes.SPECTRA[0] / 10_000, abs=5e-4)
    assert np.array_equal(segment.apply(fitted.model, sentinel2(tmp_path / "renamed", truth, 0)).labels, fitted.labels)


def test_a_missing_jp2_is_not_read_as_zeros(tmp_path, truth):
    next(sentinel2(tmp_path / SAFE, truth, 0).rglob("*B11*.jp2")).unlink()
    with pytest.raises(segment.InputError, match="lacks B11"):
        segment.run(tmp_path / SAFE)


def test_the_grid_is_the_finest_of_the_chosen_bands_unless_given():
    assert segment.run(scenes.SENTINEL2, bands="B11,B12", k=3).labels.shape == (300, 300)
    assert segment.run(scenes.SENTINEL2, bands="B11,B04", k=3).labels.shape == (600, 600)
    coarse = segment.run(scenes.SENTINEL2, resolution=30, k=3)
    assert coarse.labels.shape == (200, 200) and coarse.labels.all()
    assert sum(entry.area_ha for entry in coarse.classes) == pytest.approx(3600)


@pytest.mark.parametrize(
    "names",
    [
        ("Band 1.TIF", "band_2.tif", "BAND-3.Tif", "band10.tiff"),
        ("my scene (b1).tif", "my scene (B2).tif", "my scene (b9).tif", "my scene (b11).tif"),
        ("Blue.tif", "GREEN.tif", "red.tif", "NIR.tif"),
        ("ndvi [2013-9].tif", "ndvi [2013-10].tif", "ndvi [2014-1].tif", "ndvi [2014-2].tif"),
    ],
)
def test_band_files_stack_in_natural_order(tmp_path, values, names):
    paths = [write(tmp_path / "bands" / name, band) for name, band in zip(names, values, strict=True)]
    write(tmp_path / "bands" / "preview.tif", values[:3])
    write(tmp_path / "bands" / "x.Fmask.tif", values[0])
    (tmp_path / "bands" / "notes.txt").write_text("hello")
    stacked = segment.run(values, k=4)
    for given in (tmp_path / "bands", paths[::-1]):
        result = segment.run(given, k=4)
        assert np.array_equal(result.labels, stacked.labels)
        assert result.classes[1].mean == stacked.classes[1].mean


def test_band_files_align_by_map_position(tmp_path, values, truth):
    write(tmp_path / "B1.tif", values[2])
    write(tmp_path / "B2.tif", values[3, 5:, 3:], transform=shifted(5, 3))
    labels = segment.run(tmp_path, k=4).labels
    assert not labels[:5].any() and not labels[:, :3].any()
    assert ari(labels[5:, 3:], truth[5:, 3:]) == 1


def grouping(folder, **options):
    sources = find_sources(folder, ReadOptions(**options), output=None)
    return {source.name: len(source.assets) for source in sources}


def test_files_group_by_product_and_then_by_footprint(tmp_path, truth, values):
    landsat(tmp_path / "products", truth)
    landsat(tmp_path / "products", truth, L7)
    assert grouping(tmp_path / "products") == {L7: 9, L8: 9}
    for place, rows in (("north", 0), ("south", 96)):
        for band in (1, 2):
            write(tmp_path / "sets" / f"{place}_B{band}.tif", values[band], transform=shifted(rows))
        write(tmp_path / "singles" / f"{place}.tif", values[0], transform=shifted(rows))
    assert grouping(tmp_path / "sets") == {"north": 2, "south": 2}
    assert grouping(tmp_path / "singles") == {"north": 1, "south": 1}
    assert len(grouping(tmp_path / "sets", stack=False)) == 4


def test_tiles_cut_from_one_product_keep_their_own_qa(tmp_path, values):
    for at, place in enumerate(("north", "south")):
        for name, band in (
            ("SR_B4", values[2]),
            ("SR_B5", values[3]),
            ("QA_PIXEL", np.uint16(8 * (np.indices((96, 120))[0] <= at))),
        ):
            write(tmp_path / "in" / f"{L8}_{name}_{place}.tif", band, transform=shifted(96 * at))
    results = []
    segment.run_batch(tmp_path / "in", tmp_path / "out", k=4, labels_only=True, on_tile=results.append)
    assert [np.count_nonzero(result.labels == 0) for result in results] == [120, 240]


def test_stack_joins_the_band_files_of_two_dates(tmp_path, values, truth):
    for date in ("d1", "d2"):
        for band in (2, 3):
            write(tmp_path / f"{date}_B0{band}.tif", values[band])
    result = segment.run(tmp_path, stack=True, k=4)
    assert result.model.band_names == ["d1_B02", "d1_B03", "d2_B02", "d2_B03"]
    assert ari(result.labels, truth) == 1


def test_stack_joins_the_bands_of_two_products(tmp_path, truth):
    for product in (L7, L8):
        landsat(tmp_path, truth, product)
        (tmp_path / f"{product}_ST_EMIS.TIF").unlink()
    bands = segment.run(tmp_path, stack=True, k=4).model.band_set
    assert bands.dates == ["2001-12-01", "2019-12-01"]
    assert [band.role for band in bands.bands] == ["blue", "green", "red", "nir", "swir1", "swir2"] * 2


@pytest.mark.parametrize(("count", "used"), [(7, range(1, 8)), (11, range(2, 8))])
def test_plain_numbers_imply_a_sensor_only_if_no_other_has_them(tmp_path, truth, count, used):
    for number in range(1, count + 1):
        write(tmp_path / "plain" / f"B{number}.tif", scenes.paint(truth, seed=number)[number % 4])
    assert segment.run(tmp_path / "plain", k=4).model.band_names == [f"B{number}" for number in used]


def test_two_dates_of_one_place_are_two_scenes(tmp_path, values):
    for date in ("may", "june"):
        for band in (2, 3):
            write(tmp_path / date / f"B0{band}.tif", values[band])
    assert grouping(tmp_path) == {"june": 2, "may": 2}


def test_an_ambiguous_folder_is_refused(tmp_path, values):
    for name, rows in (("a", 0), ("b", 0), ("c", 500)):
        write(tmp_path / f"{name}.tif", values[0], transform=shifted(rows))
    with pytest.raises(segment.InputError, match="`stack=True` or `stack=False`"):
        grouping(tmp_path)


@pytest.mark.parametrize(
    ("name", "fill", "cloudy", "clear"),
    [
        (f"{L8}_QA_PIXEL.TIF", 1, (21826, 22280, 23888, 54596), (21824, 21952, 30048)),
        ("LC08_L1TP_008059_20191201_20200825_01_T1_BQA.TIF", 1, (2800, 2976, 6816), (2720, 672, 3744)),
        ("LC08_L1TP_008059_20191201_20200825_01_T1_pixel_qa.tif", 1, (328, 480, 834), (322, 324, 336, 66)),
        ("LC80080592013335LGN00_BQA.TIF", 1, (53248, 28672, 61440), (20480, 20512, 36864)),
        ("T01KAB_20230821T221941_SCL_20m.jp2", 0, (3, 8, 9, 10), (2, 4, 5, 6, 7, 11)),
    ],
)
def test_qa_codes(name, fill, cloudy, clear):
    quality = quality_named(name)
    assert quality.nodata.found_in(np.array([fill, *cloudy, *clear])).tolist() == [True] + [False] * len(cloudy + clear)
    assert quality.clouds.found_in(np.array(cloudy + clear)).tolist() == [True] * len(cloudy) + [False] * len(clear)

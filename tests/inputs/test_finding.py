"""Which files make a scene, which are left out, and what the scenes are called."""

import logging
import os
import shutil
import tarfile

import numpy as np
import pytest

import segment
from segment.base.options import ReadOptions
from segment.inputs.finding import find_sources
from segment.inputs.names import fit_name, stem
from tests.inputs.reading import read_whole, source_of
from tests.scenes import shifted, write, write_tiles

BANDS = ("B02", "B03", "B04", "B08")
UNPLACED = {"crs": None, "transform": None}

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def files_by_scene(given, **options):
    sources = find_sources(given, ReadOptions(**options), output=None)
    return {source.name: [os.path.basename(path) for path in source.paths] for source in sources}


def scene_names(given, **options):
    return sorted(files_by_scene(given, **options))


def write_bands(folder, values, pattern="{}.tif", **profile):
    for name, band in zip(BANDS, values, strict=True):
        write(folder / pattern.format(name), band, **profile)


def write_clouds(path, **profile):
    write(path, np.full((96, 120), 9, "uint8"), **profile)


@pytest.fixture
def picture(values):
    return (values[:3] // 20).astype("uint8")


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO, "segment")
    return caplog


@pytest.mark.parametrize("band_count", [1, 3, 4])
@pytest.mark.parametrize("stack", [None, False])
def test_a_tile_is_kept_whatever_its_name(tmp_path, values, band_count, stack):
    names = ["Browse_Island", "Durham", "Lake", "Lake_Mask", "Northumberland", "Port_Angeles", "Thumb_Peninsula"]
    for at, name in enumerate(names):
        write(tmp_path / f"{name}.tif", values[:band_count], transform=shifted(96 * at))
    assert scene_names(tmp_path, stack=stack) == names


@pytest.mark.parametrize("profile", [{}, UNPLACED])
def test_tiles_of_one_form_are_kept_where_their_ground_says_nothing(tmp_path, values, profile):
    names = ["Durham", "Lake_Mask", "Thumb_Peninsula"]
    for name in names:
        write(tmp_path / f"{name}.tif", values, **profile)
    assert scene_names(tmp_path) == names


def test_tiles_named_like_bands_are_not_stacked(tmp_path, values):
    write(tmp_path / "Red_River.tif", values[0])
    write(tmp_path / "Green_Bay.tif", values[0], transform=shifted(500))
    assert scene_names(tmp_path) == ["Green_Bay", "Red_River"]


def test_band_files_of_a_place_called_mask_are_a_scene(tmp_path, values):
    write_bands(tmp_path, values, "Lake_Mask_{}.tif")
    write_bands(tmp_path, values, "Lough_Corrib_{}.tif", transform=shifted(500))
    assert [len(files) for files in files_by_scene(tmp_path).values()] == [4, 4]


@pytest.mark.parametrize("profile", [{"transform": shifted(500)}, UNPLACED])
def test_png_tiles_among_geotiff_tiles_are_kept(tmp_path, picture, profile):
    write(tmp_path / "a.tif", picture)
    write(tmp_path / "b.png", picture, driver="PNG", **profile)
    assert scene_names(tmp_path) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "band_count", "profile"),
    [
        ("a.png", 3, {"driver": "PNG"}),
        ("a_thumb.jpg", 3, {"driver": "JPEG"} | UNPLACED),
        ("logo.png", 3, {"driver": "PNG"} | UNPLACED),
        ("quicklook.tif", 3, {"transform": shifted(size=20)}),
        ("a_browse.tif", 3, {"crs": "EPSG:3857"}),
        ("study_area_mask.tif", 1, {"transform": shifted(size=100)}),
    ],
)
def test_what_only_comes_with_the_tiles_is_left_out_and_named(
    tmp_path, values, picture, said, name, band_count, profile
):
    write(tmp_path / "a.tif", values)
    write(tmp_path / "b.tif", values, transform=shifted(96))
    write(tmp_path / name, picture[:band_count, ::2, ::2], **profile)
    for given in (tmp_path, sorted(tmp_path.iterdir())):
        said.clear()
        assert files_by_scene(given) == {"a": ["a.tif"], "b": ["b.tif"]}
        assert f"Left out {name}" in said.text


def test_a_damaged_tile_does_not_pass_for_a_preview(tmp_path, values):
    write(tmp_path / "Durham.tif", values)
    (tmp_path / "Browse_Island.tif").write_bytes(b"cut short")
    assert scene_names(tmp_path) == ["Browse_Island", "Durham"]


def test_a_picture_that_the_user_stacks_is_used(tmp_path, values, picture):
    given = [write(tmp_path / "visual.tif", picture), write(tmp_path / "nir.tif", values[3])]
    assert list(files_by_scene(given, stack=True).values()) == [["visual.tif", "nir.tif"]]


@pytest.mark.parametrize("name", ["visual", "x_True_color", "x_Scene_classification_map", "x_SWIR", "Moisture_index"])
def test_a_colour_picture_among_band_files_is_left_out(tmp_path, values, picture, said, name):
    write_bands(tmp_path, values, "x_{}.tif")
    write(tmp_path / f"{name}.tif", picture)
    assert np.array_equal(read_whole(tmp_path).values, values)
    assert f"Left out {name}.tif" in said.text


def test_band_files_with_their_data_masks_are_one_scene(tmp_path, values, truth):
    write_bands(tmp_path / "masked", [np.stack([band, truth > 0]) for band in values])
    assert len(source_of(tmp_path / "masked").assets) == 4
    for date in ("may", "june"):
        write(tmp_path / "radar" / f"{date}_VV_VH.tif", values[:2])
    assert scene_names(tmp_path / "radar") == ["june_VV_VH", "may_VV_VH"]


@pytest.mark.parametrize(
    ("cloudy", "clear"),
    [
        ("20230601/{}.tif", "20230611/{}.tif"),
        ("may_{}.tif", "june_{}.tif"),
        ("2023-01-06_{}_10m.tif", "2023-06-01_{}_10m.tif"),
        ("{}.tif", "later/{}.tif"),
    ],
)
def test_a_qa_layer_masks_only_its_own_date(tmp_path, values, cloudy, clear):
    write_bands(tmp_path, values, cloudy)
    write_bands(tmp_path, values, clear)
    write_clouds(tmp_path / cloudy.format("SCL"))
    scenes = [set(source.paths) for source in find_sources(tmp_path, ReadOptions(), output=None)]
    assert {str(tmp_path / cloudy.format(name)) for name in (*BANDS, "SCL")} in scenes
    assert {str(tmp_path / clear.format(name)) for name in BANDS} in scenes


def test_the_qa_layer_of_a_date_without_bands_is_left_out(tmp_path, values, said):
    write_bands(tmp_path / "20230611", values)
    write_clouds(tmp_path / "20230601" / "SCL.tif")
    assert read_whole(tmp_path).valid.all()
    assert "Left out SCL.tif" in said.text


def test_a_qa_layer_may_lie_in_a_folder_of_its_own(tmp_path, values):
    write_bands(tmp_path / "bands", values)
    write_clouds(tmp_path / "masks" / "SCL_20m.tif")
    assert source_of(tmp_path).paths[-1].endswith("SCL_20m.tif")


def test_a_qa_layer_that_could_be_of_either_date_is_refused(tmp_path, values):
    for date in ("may", "june"):
        write_bands(tmp_path / date, values)
    write_clouds(tmp_path / "SCL.tif")
    with pytest.raises(segment.InputError, match="could be the QA layer"):
        scene_names(tmp_path)


def test_a_stack_of_dates_keeps_the_qa_layer_of_each(tmp_path, values):
    for date in ("may", "june"):
        write_bands(tmp_path, values, date + "_{}.tif")
        write_clouds(tmp_path / f"{date}_SCL.tif")
    (files,) = files_by_scene(tmp_path, stack=True).values()
    assert files[-2:] == ["june_SCL.tif", "may_SCL.tif"]


def test_a_shells_star_brings_no_tiles_of_its_own(tmp_path, values):
    write(tmp_path / "clip.tif", values, tfw="yes")
    for name in ("clip.tif.vat.dbf", "clip.tif.vat.cpg", "clip.tif.aux.xml", "clip.rrd", "aoi.shp", "README.txt"):
        (tmp_path / name).write_text("other things")
    assert files_by_scene(sorted(tmp_path.iterdir())) == {"clip": ["clip.tif"]}


@pytest.mark.parametrize("name", ["t_0_0.vrt", "mosaic.vrt"])
def test_a_vrt_of_the_tiles_beside_it_is_no_tile(tmp_path, values, name):
    tiles = write_tiles(tmp_path, values, side=60)
    (tmp_path / name).write_text(
        '<VRTDataset rasterXSize="120" rasterYSize="96"><VRTRasterBand dataType="UInt16"><SimpleSource>'
        '<SourceFilename relativeToVRT="1">t_0_0.tif</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>'
    )
    assert [source.paths[0] for source in find_sources(tmp_path, ReadOptions(), output=None)] == tiles


def test_the_same_file_given_twice_is_one_tile(tmp_path, values):
    path = tmp_path / "in" / "a b.tif"
    write(path, values)
    (tmp_path / "link").symlink_to(path.parent)
    given = [path, path.parent, tmp_path / "link" / path.name, path.as_uri()]
    assert files_by_scene(given) == {"a b": ["a b.tif"]}


def test_names_stay_apart_once_they_are_made_fit(tmp_path, values):
    for name in ("a:1", "a?1", "A_1", "e\u0301", "\u00e9"):
        write(tmp_path / f"{name}.tif", values)
    names = scene_names(tmp_path)
    assert len({name.lower() for name in names}) == 5
    assert not {"e\u0301", "\u00e9"} & set(names)
    assert not set("".join(names)) & set(":?")


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ('NETCDF:"C:\\data/t.nc":red', "t_red"),
        ("netcdf:t.nc:red", "t_red"),
        ('HDF5:"t.h5"://grid/red', "red"),
        ("/vsicurl?use_head=no&url=https%3A%2F%2Fexample.com%2Fa.tif%3Fsig%3Ds3cret", "a"),
        ("https://example.com/a.tif;jsessionid=s3cret", "a"),
        ("https://example.com/a.tif%3Fsig%3Ds3cret", "a"),
        ("https://example.com/a.zarr/", "a"),
        ("10:30 <a|b>.tif", "10_30 _a_b_"),
        ("con.2020.tif", "con_.2020"),
        ("con.tif", "con"),
        ("Lac Léman (2020) #1.tif", "Lac Léman (2020) #1"),
    ],
)
def test_names(path, name):
    assert fit_name(stem(path)) == name


def test_very_long_names_are_shortened_and_stay_apart(tmp_path, values):
    for ending in "ab":
        write(tmp_path / "in" / f"{'é' * 122}{ending}.tif", values)
    segment.run_batch(tmp_path / "in", tmp_path / "out", k=4, labels_only=True, confidence=True)
    assert len(list((tmp_path / "out").glob("*_confidence.tif"))) == 2


def test_a_tar_may_hold_a_folder(tmp_path, scene, values):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(scene, "./inner/scene.tif")
    assert source_of(tmp_path / "a.tar").paths[0].endswith("}/inner/scene.tif")
    assert np.array_equal(read_whole(tmp_path / "a.tar").values, values)


@pytest.mark.parametrize(
    "text",
    [
        'a.tif\r\n\r\n# the second\r\n"b, c.tif",\r\n',
        "Tiles of 2024\npath\na.tif\nb, c.tif\n",
        'id,path,cloud\n1,a.tif,0.5\n2,"b, c.tif",0.25\n',
        "sep=;\npath;cloud\na.tif;0,5\nb, c.tif;0,25\n",
    ],
)
@pytest.mark.parametrize("name", ["tiles.csv", "tiles.txt"])
def test_a_list_may_be_a_column_of_a_table(tmp_path, values, name, text):
    for tile in ("a.tif", "b, c.tif"):
        write(tmp_path / tile, values)
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    assert scene_names(tmp_path / name) == ["a", "b, c"]


def test_a_missing_first_tile_is_no_heading(tmp_path, values):
    write(tmp_path / "b.tif", values)
    (tmp_path / "tiles.txt").write_text("a.tif\nb.tif\n")
    assert scene_names(tmp_path / "tiles.txt") == ["a", "b"]


def test_a_table_with_two_columns_of_files_is_refused(tmp_path, values):
    for tile in ("a.tif", "truth.tif"):
        write(tmp_path / tile, values)
    (tmp_path / "tiles.csv").write_text("a.tif,truth.tif\n")
    with pytest.raises(segment.InputError, match="several columns"):
        scene_names(tmp_path / "tiles.csv")


def test_a_planetscope_scene_takes_its_own_mask_even_in_an_archive(tmp_path, values):
    expected = {}
    for product in ("20230601_101010_12_24a5", "20230602_101010_12_24a5"):
        name = f"{product}_3B_AnalyticMS_SR_clip"
        expected[name] = [f"{name}.tif", f"{product}_3B_udm2_clip.tif"]
        write(tmp_path / "in" / expected[name][0], values)
        write(tmp_path / "in" / expected[name][1], np.zeros((8, 96, 120), "uint8"))
    assert files_by_scene(tmp_path / "in") == expected
    assert files_by_scene(shutil.make_archive(tmp_path / "order", "tar", tmp_path / "in")) == expected


def test_the_parts_of_an_earth_engine_export_are_tiles(tmp_path, values):
    names = [f"S2_red-{top:010}-0000000000" for top in (0, 96)]
    for top, name in zip((0, 96), names, strict=True):
        write(tmp_path / f"{name}.tif", values[0], transform=shifted(top))
    assert scene_names(tmp_path) == names

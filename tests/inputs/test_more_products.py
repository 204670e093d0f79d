"""Products beyond whole Landsat and Sentinel-2 downloads, and the QA layers that travel inside stacks."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import xarray

import segment
from segment.inputs.metadata import read_metadata
from tests import scenes
from tests.inputs.test_products import L7, L8, SAFE, landsat, sentinel2
from tests.scenes import ari, write

ROLES = ["blue", "green", "red", "nir", "swir1", "swir2"]
WATER = scenes.SPECTRA[0] / 10_000
HLS_BANDS = {
    "L30": {"B01": 0, "B02": 0, "B03": 1, "B04": 2, "B05": 3, "B06": 4, "B07": 5, "B09": 0, "B10": 1, "B11": 1},
    "S30": {
        "B01": 0,
        "B02": 0,
        "B03": 1,
        "B04": 2,
        "B05": 2,
        "B06": 2,
        "B07": 1,
        "B08": 1,
        "B8A": 3,
        "B11": 4,
        "B12": 5,
    },
}


@pytest.fixture
def six(truth):
    return scenes.paint(truth, 6)


def top_rows(truth, rows, code, clear, dtype="uint16"):
    layer = np.full(truth.shape, clear, dtype)
    layer[:rows] = code
    return layer


def noise(truth, seed=0):
    return np.random.default_rng(seed).integers(1, 9000, truth.shape).astype("uint16")


def level_2(values):
    return ((values / 10_000 + 0.2) / 2.75e-5).astype("uint16")


def stack(path, bands, dtype="uint16"):
    return write(path, np.array(list(bands.values()), dtype), list(bands))


def assert_mapped_below(result, truth, rows):
    assert not result.labels[:rows].any()
    assert result.labels[rows:].all()
    assert ari(result.labels[rows:], truth[rows:]) == 1


def hls(folder, kind, truth, day):
    name = f"HLS.{kind}.T33TVL.2024{day}T101031.v2.0"
    values = scenes.paint(truth, 6).astype("int16")
    for band, at in HLS_BANDS[kind].items():
        write(folder / f"{name}.{band}.tif", values[at], transform=scenes.shifted(96 * day % 9600))
    layer = top_rows(truth, 8, 66, 96, "uint8")
    write(folder / f"{name}.Fmask.tif", layer, transform=scenes.shifted(96 * day % 9600))
    return folder


@pytest.mark.parametrize("kinds", [("L30", "L30", "S30"), ("S30", "S30", "L30")])
def test_hls_pools_its_two_sensors(tmp_path, truth, kinds):
    for day, kind in enumerate(kinds, 101):
        hls(tmp_path / "in", kind, truth, day)
    results = []
    segment.run_batch(tmp_path / "in", tmp_path / "out", k=4, labels_only=True, on_tile=results.append)
    assert len(results) == 3
    for result in results:
        assert np.array_equal(result.labels, results[0].labels)
        assert result.classes[0].mean == pytest.approx(WATER, abs=5e-4)
    assert_mapped_below(results[0], truth, 8)


@pytest.mark.parametrize("layout", [(0, 1, 2, 3), (0, 0, 2, 1, 2, 2, 3, 3)])
def test_planetscope_is_named_scaled_and_masked_but_keeps_snow(tmp_path, truth, values, layout):
    name = "20230601_101031_42_24a1_3B"
    path = write(tmp_path / f"{name}_AnalyticMS_SR_clip.tif", values[list(layout)])
    mask = np.zeros((8, *truth.shape), "uint8")
    mask[5, :3] = mask[2, 3:6] = mask[7, 6:8] = mask[1, 8:20] = 1
    write(tmp_path / f"{name}_udm2_clip.tif", mask)
    for given in (tmp_path, path):
        result = segment.run(given, k=4)
        assert_mapped_below(result, truth, 8)
        green = result.model.band_names.index("green")
        assert result.model.band_set.bands[green].role == "green"
        assert result.classes[0].mean[green] == pytest.approx(WATER[1], abs=5e-4)


@pytest.mark.parametrize(
    ("band", "quality", "codes", "stored"),
    [
        ("LC08_CU_003008_20210503_20210513_02_SR_B{}", "LC08_CU_003008_20210503_20210513_02_QA_PIXEL", (8, 0), level_2),
        (
            "LC08_CU_003008_20170503_20170513_C01_V01_SRB{}",
            "LC08_CU_003008_20170503_20170513_C01_V01_PIXELQA",
            (480, 322),
            np.int16,
        ),
        (L8 + "_SR_B{}", L8 + "_QA_PIXEL", (8, 0), level_2),
    ],
)
def test_landsat_surface_reflectance_needs_no_mtl(tmp_path, truth, six, band, quality, codes, stored):
    for number, values in enumerate([noise(truth), *six], 1):
        write(tmp_path / f"{band.format(number)}.tif", stored(values))
    write(tmp_path / f"{quality}.tif", top_rows(truth, 8, *codes))
    result = segment.run(tmp_path, k=4)
    assert_mapped_below(result, truth, 8)
    assert result.classes[0].mean == pytest.approx(WATER, abs=5e-4)


def test_early_mss_counts_its_bands_from_4(tmp_path, values):
    for number, band in enumerate(values, 4):
        write(tmp_path / f"LM01_L1GS_007019_19771009_20200907_02_T2_B{number}.TIF", band)
    bands = segment.run(tmp_path, k=4).model.band_set.bands
    assert [band.role for band in bands] == ["green", "red", "rededge2", "nir"]


def test_a_band_that_was_not_acquired_does_not_spoil_its_mtl(tmp_path, truth):
    path = landsat(tmp_path, truth) / f"{L8}_MTL.txt"
    path.write_text(path.read_text().replace("MULT_BAND_2 = 2.75e-05", "MULT_BAND_2 = NULL"))
    assert sorted(read_metadata([str(path)]).scalings) == ["b3", "b4", "b5", "b6", "b7"]


def test_an_mtl_is_read_from_a_server(tmp_path, truth):
    path = landsat(tmp_path, truth) / f"{L8}_MTL.txt"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        try:
            assert read_metadata([f"{root}/{path.name}?token=secret"]) == read_metadata([str(path)])
            with pytest.raises(segment.InputError, match="cannot be fetched") as refusal:
                read_metadata([f"{root}/absent_MTL.txt?token=secret"])
        finally:
            server.shutdown()
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("zipped", [False, True])
def test_older_sentinel_2_clouds_are_polygons(tmp_path, truth, zipped):
    product = sentinel2(tmp_path / "in" / SAFE, truth, 0)
    next(product.rglob("*SCL*.jp2")).unlink()
    ring = "500000 5000000 0 501200 5000000 0 501200 4999900 0 500000 4999900 0 500000 5000000 0"
    mask = product / "GRANULE/L2A/QI_DATA/MSK_CLOUDS_B00.gml"
    mask.parent.mkdir()
    mask.write_text(
        '<eop:Mask xmlns:eop="http://www.opengis.net/eop/2.0" xmlns:gml="http://www.opengis.net/gml/3.2">'
        "<eop:maskMembers><eop:MaskFeature><eop:extentOf><gml:Polygon><gml:exterior><gml:LinearRing>"
        f'<gml:posList srsDimension="3">{ring}</gml:posList>'
        "</gml:LinearRing></gml:exterior></gml:Polygon></eop:extentOf></eop:MaskFeature></eop:maskMembers></eop:Mask>"
    )
    if zipped:
        product = shutil.make_archive(tmp_path / SAFE[:-5], "zip", product.parent)
    assert_mapped_below(segment.run(product, k=4), truth, 10)
    assert (segment.run(product, k=4, resolution=20).labels == 0).sum() == 5 * 60


def test_a_sentinel_2_export_of_26_bands(tmp_path, truth, six):
    names = ["B1", "B2", "B3", "B4", "B5", "B6", "B7", "B8", "B8A", "B9", "B11", "B12"]
    bands = dict(zip(names, six[[0, 0, 1, 2, 2, 3, 3, 3, 3, 3, 4, 5]], strict=True))
    bands |= dict.fromkeys(("AOT", "WVP", "TCI_R", "TCI_G", "TCI_B", "MSK_CLDPRB", "MSK_SNWPRB"), noise(truth))
    bands |= dict.fromkeys(("QA10", "QA20", "QA60", "MSK_CLASSI_OPAQUE", "MSK_CLASSI_CIRRUS"), truth * 0)
    bands |= {"MSK_CLASSI_SNOW_ICE": truth * 0, "SCL": top_rows(truth, 8, 9, 4)}
    result = segment.run(stack(tmp_path / "export.tif", bands), k=4)
    assert result.model.band_names == [name for name in names if name not in ("B1", "B9")]
    assert result.classes[0].name == "Water"
    assert_mapped_below(result, truth, 8)


@pytest.mark.parametrize("stored", [level_2, lambda values: values / 10_000])
def test_a_landsat_export_is_scaled_once(tmp_path, truth, six, stored):
    bands = {f"SR_B{number}": stored(band) for number, band in enumerate([six[0], *six], 1)}
    bands |= dict.fromkeys(("ST_B10", "ST_ATRAN", "ST_EMIS", "ST_QA"), noise(truth))
    bands["QA_PIXEL"] = top_rows(truth, 8, 22280, 21824)
    result = segment.run(stack(tmp_path / "export.tif", bands, "float32"), k=4)
    assert_mapped_below(result, truth, 8)
    assert result.classes[0].mean == pytest.approx(WATER, abs=5e-4)


@pytest.mark.parametrize("as_files", [False, True])
def test_modis_has_its_own_band_numbers_and_qa(tmp_path, truth, six, as_files):
    bands = {f"sur_refl_b0{number}": six[at] for number, at in enumerate((2, 3, 0, 1, 3, 4, 5), 1)}
    state = top_rows(truth, 8, 9, 11)
    if as_files:
        bands |= {"sur_refl_state_500m": state, "sur_refl_qc_500m": noise(truth), "sur_refl_szen": noise(truth)}
        for name, band in bands.items():
            write(tmp_path / f"MOD09A1.061_{name}_doy2020001_aid0001.tif", band)
    else:
        bands |= {"StateQA": state} | dict.fromkeys(("SolarZenith", "RelativeAzimuth", "DayOfYear"), noise(truth))
        stack(tmp_path / "export.tif", bands)
    result = segment.run(tmp_path, k=4)
    assert_mapped_below(result, truth, 8)
    assert [band.role for band in result.model.band_set.bands[:4]] == ["red", "nir", "blue", "green"]
    assert result.classes[0].mean == pytest.approx(WATER[[2, 3, 0, 1, 3, 4, 5]], abs=5e-4)


@pytest.mark.parametrize(
    ("name", "cloud", "clear"),
    [("qa_pixel", 22280, 21824), ("SCL", 8, 4), ("Fmask", 72, 64), ("QA60", 1024, 0), ("SummaryQA", 3, 2)],
)
def test_a_qa_band_masks_its_stack_array_or_dataset(tmp_path, truth, six, name, cloud, clear):
    bands = dict(zip(ROLES, six, strict=True)) | {name: top_rows(truth, 8, cloud, clear)}
    values = np.array(list(bands.values()), "float32")
    data = xarray.DataArray(values, dims=("band", "y", "x"), coords={"band": list(bands)})
    for scene in (stack(tmp_path / "stack.tif", bands), data, data.to_dataset("band")):
        assert_mapped_below(segment.run(scene, k=4), truth, 8)
    assert_mapped_below(segment.run(values, k=4, band_names=list(bands)), truth, 8)
    assert segment.run(data, k=4, keep_clouds=True).labels.all()


@pytest.mark.parametrize("layer", [0, 4 / 10_000, np.nan])
def test_a_blank_or_rescaled_qa_band_masks_nothing(tmp_path, truth, six, layer):
    bands = dict(zip(ROLES, six, strict=True)) | {"SCL": np.full(truth.shape, layer)}
    assert_mapped_below(segment.run(stack(tmp_path / "stack.tif", bands, "float32"), k=4), truth, 0)


def test_only_the_chosen_dates_clouds_are_masked(tmp_path, truth, values):
    bands = {"may_red": values[2], "may_nir": values[3], "may_SCL": top_rows(truth, 4, 9, 4)}
    bands |= {"june_red": values[2], "june_nir": values[3], "june_SCL": top_rows(truth, 8, 9, 4)}
    path = stack(tmp_path / "dates.tif", bands)
    assert_mapped_below(segment.run(path, k=4), truth, 8)
    assert_mapped_below(segment.run(path, k=4, bands="1,2"), truth, 4)


def test_an_unnamed_band_is_left_out_only_if_it_holds_codes(tmp_path, truth, six):
    bands = dict(zip(ROLES[:5], six, strict=False))
    coded = stack(tmp_path / "coded.tif", bands | {"": top_rows(truth, 30, 4, 0)})
    assert segment.run(coded, k=4).model.band_names == ROLES[:5]
    assert len(segment.run(stack(tmp_path / "plain.tif", bands | {"": six[5]}), k=4).model.band_names) == 6


@pytest.mark.parametrize("inside", [1, 65535])
def test_band_files_with_a_data_mask_give_one_band_each(tmp_path, truth, values, inside):
    for name, band in zip(("B02", "B03", "B04", "B08"), values, strict=True):
        write(tmp_path / f"{name}_(Raw).tiff", np.array([band, top_rows(truth, 8, 0, inside)]))
    result = segment.run(tmp_path, stack=True, k=4)
    assert [band.role for band in result.model.band_set.bands] == ROLES[:4]
    assert_mapped_below(result, truth, 8)


def test_a_sensor_named_in_the_files_counts(tmp_path, truth, six):
    for number, band in enumerate([six[0], *six, noise(truth), noise(truth, 1)], 1):
        write(tmp_path / f"2024-05-01_Landsat_8-9_L1_B0{number}_(Raw).tiff", band)
    assert [band.role for band in segment.run(tmp_path, k=4).model.band_set.bands] == ROLES


def test_stacked_products_keep_their_scaling_and_fill_each_others_clouds(tmp_path, truth):
    landsat(tmp_path, truth, L7)
    landsat(tmp_path, truth, L8)
    write(tmp_path / f"{L7}_QA_PIXEL.TIF", top_rows(truth, 6, 8, 0)[::-1].copy())
    result = segment.run(tmp_path, stack=True, k=4)
    assert ari(result.labels[12:], truth[12:]) == 1
    assert result.classes[0].mean == pytest.approx([*WATER, *WATER], abs=5e-4)


def test_stacked_sentinel_2_products_keep_their_own_offsets(tmp_path, truth):
    products = [sentinel2(tmp_path / "new", truth, -1000), sentinel2(tmp_path / "old", truth, 0)]
    result = segment.run(products, stack=True, k=4)
    assert_mapped_below(result, truth, 6)
    assert result.classes[0].mean == pytest.approx([*WATER, *WATER], abs=5e-4)


def test_a_product_with_another_layer_stays_a_product(tmp_path, truth, six):
    product = landsat(tmp_path / "product", truth)
    layer = write(tmp_path / "ndvi.tif", (six[3] / six[2]).astype("float32"))
    result = segment.run([product, layer], stack=True, k=4)
    assert result.model.band_names == ["B2", "B3", "B4", "B5", "B6", "B7", "ndvi"]
    assert result.classes[0].mean[:6] == pytest.approx(WATER, abs=5e-4)
    assert not result.labels[:12].any()


def test_a_layer_among_band_files_is_named_or_used(tmp_path, six):
    for name, band in zip(("B02", "B03", "B04", "B8A", "ndvi"), six, strict=False):
        write(tmp_path / f"{name}.tif", band)
    assert any("Left out ndvi" in note for note in segment.run(tmp_path, k=4).notes)
    assert segment.run(tmp_path, k=4, stack=True).model.band_names[-1] == "ndvi"

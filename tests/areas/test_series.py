"""Dates as bands."""

import threading
from pathlib import Path

import dask.array
import numpy as np
import pytest
import rasterio.shutil
import xarray
from hypothesis import given
from hypothesis import strategies as st

import segment
from segment.base.days import split_date
from segment.kernels.dates import fill_gaps
from tests import scenes
from tests.areas.products import NAMES, clouded, season, write_dated

DAYS = np.array(["2024-04-15", "2024-05-15", "2024-06-15"], "datetime64[ns]")


@given(dates=st.integers(2, 6), seed=st.integers(0, 99))
def test_gaps_match_plain_numpy(dates, seed):
    rng = np.random.default_rng(seed)
    values = rng.random((dates, 2, 20), np.float32)
    valid = rng.random((dates, 20)) > 0.4
    days = np.cumsum(rng.integers(1, 30, dates)).astype(float)
    courses = rng.random((dates, 2, 5), np.float32)
    gains = np.array([1, 3], np.float32)
    found = values.copy()
    fill_gaps(found, valid, days, courses, gains)
    for pixel in np.flatnonzero(valid.any(axis=0)):
        seen = valid[:, pixel]
        departures = values[..., pixel, None] - courses
        best = np.square(departures[seen] * gains[:, None]).sum(axis=(0, 1)).argmin()
        for band in range(2):
            expected = courses[:, band, best] + np.interp(days, days[seen], departures[seen, band, best])
            assert found[:, band, pixel] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("LC08_L2SP_008059_20191201_20200825_02_T1", "2019-12-01"),
        ("S2A_MSIL2A_20230821T221941_N0509_R029_T01KAB", "2023-08-21"),
        ("HLS.L30.T10TEK.2021183T185919.v2.0", "2021-07-02"),
        ("ndvi_2020-02-30", None),
        ("tile_500000_4100000", None),
    ],
)
def test_days_in_names(name, day):
    assert split_date(name)[0] == day


def test_a_cloudy_date_does_not_split_a_class(command, truth):
    """Under the cloud, a line between the other dates would miss the forest's summer."""
    dates = season(truth % 3)
    dates[1, 3][truth % 3 == 1] += 2500
    wheres = [np.s_[:0], np.s_[:40], np.s_[:, 100:]]
    paths = [write_dated(Path("in"), at, clouded(dates[at], where)) for at, where in enumerate(wheres)]
    result = command(*paths[::-1], "--stack", "--json").succeeded().objects[0]
    assert scenes.ari(scenes.read(result["outputs"]["labels"]), truth % 3) > 0.99
    assert result["bands"][::4] == ["blue 2024-04-15", "blue 2024-05-15", "blue 2024-06-15"]
    report = Path(result["outputs"]["report"]).read_text("utf-8")
    assert report.count('class="chart signatures') == 4 and ">2024-05-15<" in report


def test_a_model_of_dates_labels_another_year_and_refuses_other_counts(tmp_path, truth):
    dates = [clouded(values, np.s_[:0]) for values in season(truth)]
    paths = [write_dated(tmp_path, at, values) for at, values in enumerate(dates)]
    fitted = segment.run(paths, stack=True, layer="ndvi")
    assert scenes.ari(fitted.labels, truth) > 0.99
    fitted.model.save(tmp_path / "model.json")

    later = [Path(path).rename(path.replace("2024", "2025")) for path in paths]
    assert np.array_equal(segment.apply(tmp_path / "model.json", later, stack=True).labels, fitted.labels)
    with pytest.raises(segment.InputError, match="3 dates"):
        segment.apply(fitted.model, later[:2], stack=True)
    with pytest.raises(segment.InputError, match="has no dates"):
        segment.apply(fitted.model, later[0])


def test_a_wholly_cloudy_date_is_left_out(tmp_path, truth):
    wheres = [np.s_[:], np.s_[:0], np.s_[:0]]
    paths = [write_dated(tmp_path, at, clouded(own, wheres[at])) for at, own in enumerate(season(truth))]
    result = segment.run(paths, stack=True)
    assert result.model.band_set.dates == ["2024-05-15", "2024-06-15"]
    assert np.array_equal(segment.apply(result.model, paths, stack=True).labels, result.labels)


def as_cube(values, dims):
    coords = {
        "time": DAYS,
        "y": 4_999_995 - 10 * np.arange(values.shape[-2]),
        "x": 500_005 + 10 * np.arange(values.shape[-1]),
    }
    if "band" in dims:
        coords["band"] = [*NAMES, "scl"]
    return xarray.DataArray(values, coords, dims, attrs={"crs": "EPSG:32633"})


def cloudy_season(truth):
    wheres = [np.s_[:30], np.s_[:0], np.s_[:, :50]]
    return np.array([clouded(values, where) for values, where in zip(season(truth), wheres, strict=True)])


@pytest.mark.parametrize("form", [lambda cube: cube, lambda cube: cube.to_dataset("band")])
def test_a_lazy_cube_is_read_a_window_at_a_time(form):
    truth = scenes.patches(1024, 1536, side=128)
    values = cloudy_season(truth)
    computed = []

    def note(chunk):
        computed.append(threading.get_ident())
        return chunk

    lazy = dask.array.from_array(values, chunks=(1, 1, 512, 512)).map_blocks(note, meta=values[:0])
    cube = form(as_cube(lazy, ("time", "band", "y", "x")))
    largest = []
    with dask.callbacks.Callback(start=lambda graph: largest.append(len(graph))):
        result = segment.run(cube, k=4)
    assert scenes.ari(result.labels.values[::3, ::3], truth[::3, ::3]) > 0.99
    assert result.labels.rio.crs == "EPSG:32633"
    assert computed and max(largest) < lazy.npartitions / 2


def test_a_stackstac_cube_has_corners_for_coordinates(command, truth):
    declared = rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)
    cube = as_cube(cloudy_season(truth), ("time", "band", "y", "x")).assign_attrs(transform=declared, spec=None)
    cube = cube.assign_coords(x=cube.x - 5, y=cube.y + 5)[..., 2:, 3:]
    with rasterio.open(segment.run(cube, output="out", labels_only=True).outputs["labels"]) as written:
        assert written.transform == rasterio.Affine(10, 0, 500_030, 0, -10, 4_999_980)


def test_the_median_of_a_cube(truth, values):
    dates = np.array([clouded(values, np.s_[:, 40 * day : 40 * day + 60]) for day in range(3)])
    result = segment.run(as_cube(dates, ("time", "band", "y", "x")), mosaic=True)
    assert result.model.band_names == list(NAMES)
    assert scenes.ari(result.labels, truth) == 1


@pytest.mark.parametrize("driver", ["netCDF", "GTiff"])
def test_a_file_of_dates_with_gaps_is_mapped_whole(tmp_path, truth, driver):
    nir = season(truth)[:, 3].astype("float32")
    nir[0, :30] = nir[2, :, :50] = np.nan
    path = scenes.write(tmp_path / "cube.tif", nir, [f"nir_{str(day)[:10]}" for day in DAYS], nodata=np.nan)
    if driver == "netCDF":
        path = scenes.write(tmp_path / "cube.tif", nir, nodata=np.nan)
        with rasterio.open(path, "r+") as dataset:
            axis = {
                "NETCDF_DIM_EXTRA": "{time}",
                "NETCDF_DIM_time_DEF": "{3,6}",
                "NETCDF_DIM_time_VALUES": "{14,44,75}",
            }
            dataset.update_tags(**axis, **{"time#units": "days since 2024-04-01"})
            for band in dataset.indexes:
                dataset.update_tags(band, NETCDF_VARNAME="nir")
        rasterio.shutil.copy(path, path := tmp_path / "cube.nc", driver=driver)
    result = segment.run(path, k=4)
    assert result.model.band_names == ["nir 2024-04-15", "nir 2024-05-15", "nir 2024-06-15"]
    assert scenes.ari(result.labels, truth) > 0.99

"""Comparing two dates."""

import csv
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.warp import calculate_default_transform, reproject
from scipy import ndimage

import segment
from segment.kernels.change import GAIN_ERROR, differences, unexplained_shares
from tests import scenes
from tests.areas.products import NAMES, clouded
from tests.browsers import drawn

CLEARING = np.s_[100:111, 60:71]  # a thousandth of Olinda, in its forest


@pytest.fixture(scope="module")
def olinda():
    with rasterio.open(scenes.OLINDA) as dataset:
        return dataset.read().astype("float32")


def spoilt(values, shift=(0, 0)):
    """The same ground with another gain, offset and noise."""
    rng = np.random.default_rng(0)
    gains = rng.uniform(0.7, 1.4, (len(values), 1, 1))
    noise = 0.05 * values.std(axis=(1, 2), keepdims=True) * rng.normal(size=values.shape)
    return np.roll((values + noise) * gains + 20, shift, axis=(1, 2)).astype("float32")


def cleared(values):
    later = values.copy()
    later[:, *CLEARING] = np.array([95, 85, 100, 60, 135, 110])[:, None, None]
    return later


@pytest.fixture
def dates(tmp_path, olinda):
    names = (*NAMES, "swir1", "swir2")
    return scenes.write(tmp_path / "a.tif", olinda, names), scenes.write(
        tmp_path / "b.tif", spoilt(cleared(olinda)), names
    )


@given(st.integers(1, 5), st.integers(0, 99))
def test_differences_match_plain_numpy(count, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 100, (2 * count, 6, 9), "uint16")
    valid = rng.random((6, 9)) < 0.8
    bands = rng.uniform(0.1, 2, (count, 7)).astype("float32")
    matrix = rng.normal(size=(2, count)).astype("float32")
    out = np.empty((2, 4, 7), "float32")
    differences(values, valid, 1, 2, bands, matrix, out)

    scale, offset, later_scale, later_offset, dark, variance, growth = bands.T[..., None, None]
    both = np.array([values[:count] * scale + offset, values[count:] * later_scale + later_offset])
    noise = np.sqrt(variance + growth * np.maximum(both - dark, 0) + (GAIN_ERROR * both) ** 2).mean(axis=0)
    expected = np.tensordot(matrix, (both[1] - both[0]) / noise * valid, 1)
    np.testing.assert_allclose(out, expected[:, 1:5, 2:], atol=1e-3)


@given(st.integers(1, 5), st.integers(0, 99))
def test_unexplained_shares_match_plain_numpy(count, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 100, (2 * count, 3, 3), "uint16")
    valid = rng.random((3, 3)) < 0.5
    valid[1, 1] = True
    bands = rng.uniform(0.1, 2, (count, 7)).astype("float32")
    out = np.empty(1, "float32")
    unexplained_shares(values, valid, np.array([1]), np.array([1]), bands, out)

    scale, offset, later_scale, later_offset = bands.T[:4, :, None, None]
    both = [values[:count] * scale + offset, values[count:] * later_scale + later_offset]
    beyond = [
        np.linalg.norm(own[:, 1, 1] - own[:, 1, 1].clip(other[:, valid].min(axis=1), other[:, valid].max(axis=1)))
        for own, other in (both, both[::-1])
    ]
    assert out[0] == pytest.approx(max(beyond) / np.linalg.norm((both[1] - both[0])[:, 1, 1]), abs=1e-3)


def test_edges_that_moved_by_less_than_a_pixel_are_no_change(olinda):
    stretched = ndimage.zoom(olinda, (1, 1.004, 1.004), order=0)[:, :352, :349]
    assert (segment.change(olinda, spoilt(stretched), k=2).change > 1).mean() < 0.005


@pytest.mark.parametrize("shift", [(0, 0), (0, 1), (-3, 2)])
def test_another_gain_noise_and_place_are_no_change(olinda, shift):
    result = segment.change(olinda, spoilt(olinda, shift), k=3)
    assert result.shift == shift
    assert result.changed_pixels < 0.005 * result.change.size
    assert any("shifted" in note for note in result.notes) == any(shift)


def test_a_clearing_is_found_with_its_from_and_to(command, dates):
    (result,) = command("change", *dates, "--json", "--confidence", "--polygons", "--sieve", 5).succeeded().objects
    change, before, after, confidence = (
        scenes.read(result["outputs"][kind]) for kind in ("change", "before", "after", "confidence")
    )
    assert (change[CLEARING] == 2).mean() > 0.95
    assert result["changed_ha"] == pytest.approx(1.21, rel=0.1)
    assert np.array_equal(before[change == 1], after[change == 1])
    assert np.median(confidence) > 50

    names = {entry["value"]: entry["name"] for entry in result["classes"]}
    step = max((step for step in result["transitions"] if step["from"] != step["to"]), key=lambda step: step["pixels"])
    assert (names[step["from"]], names[step["to"]]) == ("Dense vegetation", "Bare or built")
    for step in result["transitions"]:
        assert step["pixels"] == np.count_nonzero((before == step["from"]) & (after == step["to"]))
    with open(result["outputs"]["transitions"], encoding="utf-8") as file:
        assert sum(float(row["area_ha"]) for row in csv.DictReader(file)) == pytest.approx(change.size / 100)
    _, _, polygons, _ = pyogrio.raw.read(result["outputs"]["polygons"])
    assert shapely.area(shapely.from_wkb(polygons)).sum() == pytest.approx(result["changed_ha"] * 10_000)


def test_the_same_scene_twice_has_no_change_and_no_polygon(command, scene):
    ran = command("change", scene, scene, "--polygons").succeeded()
    assert "No change was found" in ran.out
    assert pyogrio.read_info(next(Path("outputs").glob("*.gpkg")))["features"] == 0


def test_a_burn_within_a_class_and_a_flood_are_two_kinds(truth, values):
    model = segment.run(values, k=4).model
    after = scenes.paint(truth, seed=1)
    burn, flood = np.s_[2:20, 26:44], np.s_[2:20, 50:68]
    after[3, *burn] -= 600
    after[:, *flood] = scenes.SPECTRA[0, :4, None, None]
    result = segment.change(values, after, model=model)
    assert len(result.kinds) == 3
    (burnt,), (flooded,) = np.unique(result.change[burn]), np.unique(result.change[flood])
    assert {burnt, flooded} == {2, 3}
    assert result.kinds[burnt - 1].name.startswith("Within")
    assert np.array_equal(result.before[burn], result.after[burn])
    assert (result.after[flood] == result.before[0, 0]).all()


@pytest.mark.parametrize("date", [0, 1])
def test_a_model_of_either_date_keeps_its_labels_there(dates, date):
    fitted = segment.run(dates[date], k=4)
    result = segment.change(*dates, model=fitted.model)
    assert np.array_equal((result.before, result.after)[date], fitted.labels)


def test_a_taught_model_names_the_change(tmp_path, truth, scene):
    covers = ["Lake", "Forest", "Soil", "Crops"]
    rows = [f"{500_125 + 240 * at},{4_999_875 - 10 * down},{name}" for at, name in enumerate(covers) for down in (0, 3)]
    (tmp_path / "answers.csv").write_text("\n".join(["x,y,class", *rows]))
    model = segment.teach(segment.run(scene).model, scene, tmp_path / "answers.csv").model
    later = truth.copy()
    later[4:20, 28:44] = 2
    result = segment.change(scene, scenes.write(tmp_path / "b.tif", spoilt(scenes.paint(later))), model=model, sieve=5)
    assert [kind.name for kind in result.kinds] == ["Unchanged", "Forest to Soil"]
    assert result.changed_ha == pytest.approx(2.56, rel=0.05)


def test_strictness_finds_less_or_more(olinda):
    after = spoilt(olinda)
    after[3, :40, :100] += np.linspace(0, 20, 100)
    found = [segment.change(olinda, after, k=2, strictness=strictness).changed_pixels for strictness in (0.7, 1, 1.5)]
    assert found[0] > found[1] > found[2] > 0


def test_cloud_gaps_and_the_mask_are_nodata(tmp_path, truth, values):
    before = scenes.write(tmp_path / "a.tif", clouded(values, np.s_[:10]), (*NAMES, "SCL"))
    later = clouded(scenes.paint(truth, seed=1), np.s_[-10:])[..., 20:]
    after = scenes.write(tmp_path / "b.tif", later, (*NAMES, "SCL"), transform=scenes.shifted(0, 20))
    result = segment.change(before, after, mask=np.indices(truth.shape)[1] < 100)
    expected = np.zeros(truth.shape)
    expected[10:-10, 20:100] = 1
    assert np.array_equal(result.change > 0, expected)
    assert result.changed_pixels < 0.002 * expected.sum()
    assert np.array_equal(result.before > 0, expected) and np.array_equal(result.after > 0, expected)
    assert sum(step.area_ha for step in result.transitions) == pytest.approx(expected.sum() / 100)


def test_another_sensor_is_matched_by_role_on_the_coarser_grid(tmp_path, olinda, dates):
    coarse = cleared(olinda)[[3, 2, 1], :, :348].reshape(3, 176, 2, 174, 2).mean(axis=(2, 4)) * 40
    after = scenes.write(
        tmp_path / "c.tif", coarse.astype("uint16"), ("nir", "red", "green"), transform=scenes.shifted(size=20)
    )
    for pair in ((dates[0], after), (after, dates[0])):
        result = segment.change(*pair, k=3)
        assert sorted(result.model.band_names) == ["green", "nir", "red"]
        assert result.change.shape[0] == 176
        assert result.changed_ha == pytest.approx(1.21, rel=0.4)


def test_a_date_in_the_next_zone(tmp_path, dates):
    with rasterio.open(dates[1]) as later:
        transform, width, height = calculate_default_transform(
            later.crs, "EPSG:32634", *later.shape[::-1], *later.bounds
        )
        values = np.full((6, height, width), np.nan, "float32")
        reproject(
            rasterio.band(later, later.indexes),
            values,
            dst_transform=transform,
            dst_crs="EPSG:32634",
            dst_nodata=np.nan,
        )
        after = scenes.write(tmp_path / "c.tif", values, later.descriptions, transform=transform, crs="EPSG:32634")
    changed = segment.change(dates[0], after, k=3).change > 1
    assert changed[CLEARING].mean() > 0.8
    assert changed.mean() < 0.005


def test_rasters_do_not_depend_on_threads_or_layout(tmp_path, olinda):
    before = np.tile(olinda, (1, 2, 2))
    after = spoilt(np.tile(cleared(olinda), (1, 2, 2)), (1, 0))
    tiled = scenes.write(tmp_path / "tiled.tif", after, tiled=True)
    one = segment.change(scenes.write(tmp_path / "a.tif", before), tiled, k=3, threads=2, confidence=True)
    other = segment.change(before, after, k=3, threads=1, confidence=True)
    for kind in ("change", "before", "after", "confidence"):
        assert np.array_equal(getattr(one, kind), getattr(other, kind))


def test_pairs_that_cannot_be_compared_get_one_line(command, tmp_path, olinda, dates):
    mostly_other = olinda.copy()
    mostly_other[:, :250] = olinda[:, ::-1, ::-1][:, :250]
    refusals = {
        "do not overlap": scenes.write(tmp_path / "far.tif", olinda, transform=scenes.shifted(5000)),
        "share no band": scenes.write(tmp_path / "radar.tif", -olinda[:2] / 10, ("VV", "VH")),
        "Most of the ground differs": scenes.write(tmp_path / "other.tif", mostly_other),
    }
    for words, after in refusals.items():
        command("change", dates[0], after).refused(words)
        assert not Path("outputs").exists()
    command("change", *dates, "--strictness", 0).refused("--strictness", status=2)


def test_a_rerun_is_reused_and_other_settings_replace_nothing(tmp_path, dates):
    first = segment.change(*dates, output=tmp_path / "out", labels_only=True, k=3)
    again = segment.change(*dates, output=tmp_path / "out", labels_only=True, k=3)
    assert again.reused and again.to_dict() == first.to_dict()
    with pytest.raises(segment.InputError, match="other settings"):
        segment.change(*dates, output=tmp_path / "out", labels_only=True, k=3, strictness=2)


def test_a_rerun_takes_up_an_edited_legend(tmp_path, dates):
    first = segment.change(*dates, output=tmp_path / "out", labels_only=True, k=3)
    path = Path(first.outputs["model"])
    first.model.relabel(merge=[(1, 2)], name={1: "Wild"}).save(path, overwrite=True)
    edited = path.read_bytes()
    again = segment.change(*dates, output=tmp_path / "out", labels_only=True, k=3)
    assert again.before.max() == 2 and again.kinds[1].name.startswith("Wild to")
    assert path.read_bytes() == edited


def test_too_many_polygons_are_refused(command, dates, monkeypatch):
    monkeypatch.setattr("segment.label.patch_limit.MAX_POLYGONS", 1)
    command("change", *dates, "--polygons", "-q").refused("--sieve")


@pytest.mark.parametrize("output", [None, "out"])
def test_the_change_can_be_sampled_and_assessed(command, dates, output):
    result = segment.change(*dates, output=output, labels_only=True, k=3)
    truth = np.ones(result.change.shape, "uint8")
    truth[CLEARING] = 2
    points = segment.check_points(result, n=60).points
    assert sum(truth[point.row, point.column] == 2 for point in points) >= 15
    assert segment.assess(result.outputs.get("change", result), scenes.write("truth.tif", truth)).kappa > 0.85


def test_the_report_swipes_between_the_dates(command, dates, browser):
    model = segment.run(dates[0], k=3).model.relabel(name={2: "<script>alert(1)"})
    result = segment.change(*dates, model=model, output="out")
    page = browser.open(Path(result.outputs["report"]).absolute().as_uri())
    assert "<script>alert(1)" in page.inner_text("#transitions")

    def marked_pixels():
        color = list(bytes.fromhex(result.kinds[1].color[1:]))
        return np.count_nonzero((drawn(page)[..., :3] == color).all(axis=-1))

    page.fill("#swipe", "0")
    assert marked_pixels() > 100
    page.fill("#swipe", "100")
    assert marked_pixels() == 0
    page.fill("#swipe", "0")
    page.uncheck("#marks")
    assert marked_pixels() == 0

"""Undeclared fill, empty bands and alpha are decided from the whole scene, and once for a batch."""

import numpy as np
import pytest
import rasterio
from scipy import ndimage

import segment
from tests import scenes
from tests.scenes import read, shifted, write

LARGE = 5200  # Beyond 49 blocks, so the sample leaves some out.


@pytest.fixture(scope="module")
def olinda():
    with rasterio.open(scenes.OLINDA) as dataset:
        return dataset.read()


def mirrored(values, side):
    return np.pad(values, ((0, 0), (0, side - values.shape[1]), (0, side - values.shape[2])), "symmetric")


def disc(shape, row, column, radius):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(rows - row, columns - column) < radius


def passes_of(scene, **options):
    """The result of a run, and how often it labelled the scene."""
    steps = []
    result = segment.run(scene, progress=lambda *step: steps.append(step[:2]), **options)
    return result, steps.count(("Labelling", 1))


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("uint16", 0),
        ("uint16", 65535),
        ("int16", -9999),
        ("int16", -32768),
        ("int16", 32767),
        ("int16", -1),
        ("float32", -999),
        ("float32", -9999.9),
        ("float32", 9999),
        ("float32", 1e20),
    ],
)
def test_a_hole_is_nodata_and_its_value_changes_no_label(olinda, dtype, fill):
    values = olinda.astype(dtype) * 20
    hole = disc(values.shape[1:], 100, 120, 40)
    expected = segment.run(np.ma.masked_array(values, np.broadcast_to(hole, values.shape)), k=3).labels
    values[:, hole] = fill
    result = segment.run(values, k=3)
    assert np.array_equal(result.labels, expected)
    assert any(f"collar of {fill:g} is treated as nodata" in note for note in result.notes)


def test_two_fills_beside_a_declared_one(tmp_path, olinda):
    values = olinda.astype("int16") * 20
    values[:, :20] = -32768
    values[:, 100:130, 100:130] = 0
    values[:, 200:230, 100:130] = -9999
    labels = segment.run(write(tmp_path / "a.tif", values, nodata=-32768), k=3).labels
    assert np.array_equal(labels > 0, values[0] > 0)


def test_a_sentinel_in_some_bands_reaches_no_distance(olinda):
    values = olinda.astype("float32")
    values[2, 50:80, 50:90] = -9999
    values[5] = -9999
    result = segment.run(values, k=3)
    assert np.count_nonzero(result.labels == 0) == 30 * 40
    assert len(result.model.band_names) == 5


@pytest.mark.parametrize(("fill", "passes"), [(None, 1), (0, 1), (65535, 2)])
def test_a_small_hole_in_a_large_scene_is_found_wherever_it_lies(olinda, fill, passes):
    """Zero is taken for fill unseen, so only a rarer fill that the sample missed costs a second pass."""
    values = mirrored(olinda[:3], LARGE).astype("uint16") * 20
    hole = np.zeros((LARGE, LARGE), bool)
    most_passes = 0
    for corner in (200, 700):
        if fill is not None:
            hole[:] = False
            hole[corner : corner + 12, 700:712] = True
        result, count = passes_of(np.where(hole, np.uint16(fill or 0), values), k=3)
        assert np.array_equal(result.labels == 0, hole)
        most_passes = max(most_passes, count)
    assert most_passes == passes


@pytest.mark.parametrize("fill", [0, 255])
def test_fill_under_a_mask(olinda, fill):
    values = mirrored(olinda[:3], 1400)
    collar = np.indices((1400, 1400)).sum(axis=0) < 1100
    values[:, collar] = fill
    inside = disc(collar.shape, 600, 600, 250)
    labels = segment.run(values, mask=inside, k=3).labels
    assert not labels[collar].any()
    assert labels[inside & ~collar].mean() > 0.999


@pytest.mark.parametrize("declared", [0, None])
def test_scan_gaps_that_differ_from_band_to_band(tmp_path, olinda, declared):
    rows, columns = np.indices(olinda.shape[1:])
    gaps = np.array([(rows + columns // 8 + shift) % 32 < 6 for shift in (0, 0, 1, 1, 2, 2)])
    labels = segment.run(write(tmp_path / "a.tif", np.where(gaps, 0, olinda), nodata=declared), k=3).labels
    assert np.mean(labels[gaps.any(axis=0)] > 0) < 0.002
    assert labels[~gaps.any(axis=0)].all()


@pytest.mark.parametrize("declared", [0, None])
def test_no_class_is_a_jpeg_fringe(tmp_path, olinda, declared):
    collar = ~disc(olinda.shape[1:], 176, 175, 190)
    layout = {"compress": "jpeg", "photometric": "ycbcr", "tiled": True, "nodata": declared}
    labels = segment.run(write(tmp_path / "a.tif", olinda[2::-1] * ~collar, **layout)).labels
    assert np.mean(labels[collar] > 0) < 0.005
    assert np.mean(labels[~collar] > 0) > 0.998


def with_shadows(olinda):
    """Bytes whose darkest twentieth is black in every band, and fades into that."""
    light = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=olinda.shape[1:]), 4)
    light = ((light - np.quantile(light, 0.05)) / light.std()).clip(0, 1) ** 2
    return (olinda[:3] * light).astype("uint8")


@pytest.mark.parametrize("layout", [{}, {"compress": "jpeg", "photometric": "ycbcr", "tiled": True}])
def test_black_shadow_stays_data(tmp_path, olinda, layout):
    values = with_shadows(olinda)
    assert np.mean((values == 0).all(axis=0)) > 0.05
    assert segment.run(write(tmp_path / "a.tif", values, **layout), k=3).labels.all()


@pytest.mark.parametrize(("dtype", "top"), [("uint8", 255), ("uint16", 65535)])
def test_saturated_cloud_stays_data_even_along_the_edge(olinda, dtype, top):
    rows, columns = np.indices(olinda.shape[1:])
    cloud = (150 - np.hypot(rows, columns - 170)).clip(0) / 20
    values = ((olinda / 255 + cloud) * top).clip(0, top).astype(dtype)
    assert segment.run(values, k=3).labels.all()


def test_a_batch_decides_once(tmp_path, olinda):
    """On its own, the white of the second tile could be cloud, and the third has no edge between fill and data."""
    values = mirrored(olinda, 400)[:, :200].repeat(2, axis=2)
    white = np.zeros((200, 800), bool)
    white[:120, :200] = white[80:110, 280:310] = white[:, 400:600] = True
    values[:, white] = 255
    scenes.write_tiles(tmp_path / "tiles", values, 200)
    batch = segment.run_batch(tmp_path / "tiles", tmp_path / "out", k=3, labels_only=True)
    assert batch.counts == {"done": 3, "skipped": 1}
    assert not read(batch.outputs["labels"])[white].any()

    applied = segment.run_batch(tmp_path / "tiles", tmp_path / "again", model=batch.model, labels_only=True)
    assert np.array_equal(read(applied.outputs["labels"]), read(batch.outputs["labels"]))


def test_black_shadow_stays_data_in_a_tile_that_is_all_shadow(tmp_path, olinda):
    write(tmp_path / "tiles" / "a.tif", with_shadows(olinda))
    write(tmp_path / "tiles" / "b.tif", np.zeros((3, 20, 20), "uint8"), transform=shifted(352))
    assert segment.run_batch(tmp_path / "tiles", tmp_path / "out", k=3, labels_only=True).counts == {"done": 2}


def test_a_band_is_not_called_empty_for_a_gap_in_the_middle(olinda):
    values = mirrored(olinda[:4], 1600).astype("float32")
    values[:, ~disc((1600, 1600), 800, 800, 790)] = np.nan
    model = segment.run(values, k=3).model
    values[3, 700:1000, 700:1100] = np.nan
    result = segment.run(values, k=3)
    assert len(result.model.band_names) == 4
    assert np.array_equal(result.labels > 0, np.isfinite(values[3]))
    assert np.array_equal(segment.apply(model, values).labels > 0, np.isfinite(values[3]))


def test_a_band_with_a_few_stray_values_is_dropped_and_not_the_scene(olinda):
    values = mirrored(olinda[:4], 1600).astype("float32")
    model = segment.run(values, k=3).model
    values[3, 64:] = np.nan
    result = segment.run(values, k=3)
    assert len(result.model.band_names) == 3
    assert result.labels.all()

    values[3] = np.nan
    with pytest.raises(segment.InputError, match="no values in band 4"):
        segment.apply(model, values)


def test_a_band_marked_alpha_is_not_judged_by_a_flat_middle(tmp_path, olinda):
    values = mirrored(olinda[:4], 2100)
    values[3, 900:1200, 900:1400] = 200
    values[:, ~disc((2100, 2100), 1050, 1050, 1040)] = 0
    path = write(tmp_path / "a.tif", values, None, ("red", "green", "blue", "alpha"), tiled=True)
    assert len(segment.run(path, k=3).model.band_names) == 4

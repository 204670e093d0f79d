"""STAC items, which the tests write themselves and serve on loopback."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import planetary_computer.sas
import pystac
import pytest
import shapely

import segment
from segment.raster import planetary
from tests import scenes
from tests.areas.products import clouded
from tests.serving import serving

BANDS = {"blue": "B02", "green": "B03", "red": "B04", "nir": "B08", "scl": "SCL"}
PRODUCT = "S2B_MSIL2A_20240415T100559_N0510_R022_T33TWL_20240415T130000"
TIFF = "image/tiff; application=geotiff; profile=cloud-optimized"


def write_product(folder, values, offset=1000, cloud=np.s_[:20], **profile):
    for name, band in zip(BANDS.values(), clouded(values + offset, cloud), strict=True):
        scenes.write(folder / f"T33TWL_20240415T100559_{name}.tif", band, **profile)


def item(folder, id="one", day="2024-04-15", scaling=True, **properties):
    """An item as Earth Search has them or, without `scaling`, as the Planetary Computer does."""
    assets = {"thumbnail": {"href": f"{folder}/a.jpg", "type": "image/jpeg", "roles": ["thumbnail"]}}
    for key, name in BANDS.items():
        asset = {"href": f"{folder}/T33TWL_20240415T100559_{name}.tif", "type": TIFF, "roles": ["data"]}
        if key != "scl":
            asset["eo:bands"] = [{"name": name, "common_name": key}]
        if key != "scl" and scaling:
            asset["raster:bands"] = [{"nodata": 0, "scale": 0.0001, "offset": -0.1}]
        assets[key if scaling else name] = asset
    assets["red-jp2"] = assets.get("red", {}) | {"href": f"{folder}/missing.jp2", "type": "image/jp2"}
    properties |= {"datetime": f"{day}T10:05:59Z", "platform": "sentinel-2b", "s2:processing_baseline": "05.10"}
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": id,
        "geometry": None,
        "properties": properties,
        "links": [],
        "assets": assets,
    }


def save(path, *items, **more):
    document = items[0] if len(items) == 1 and not more else {"type": "FeatureCollection", "features": items, **more}
    Path(path).write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("scaling", [True, False])
def test_an_item_gives_the_labels_of_its_files(command, values, scaling):
    write_product(Path(PRODUCT), values)
    files = segment.run(PRODUCT)
    result = segment.run(save("item.json", item(PRODUCT, scaling=scaling)))
    assert np.array_equal(result.labels, files.labels)
    assert not result.labels[:20].any()
    assert result.model.band_names == ["B02", "B03", "B04", "B08"]
    assert result.classes[0].mean == pytest.approx(scenes.SPECTRA[0, :4] / 1e4, abs=1e-3)
    assert np.array_equal(segment.apply(files.model, pystac.Item.from_file("item.json")).labels, files.labels)


@pytest.mark.parametrize(("flag", "offset"), [(True, 0), (False, 0), (False, 1000)])
def test_earth_searchs_offset_is_taken_off_once(command, values, flag, offset):
    write_product(Path("data"), values, offset)
    result = segment.run(save("item.json", item("data", **{"earthsearch:boa_offset_applied": flag})))
    assert result.classes[0].mean == pytest.approx(scenes.SPECTRA[0, :4] / 1e4, abs=1e-3)


def test_an_unknown_sensor_in_stac_1_1_with_its_own_cloud_classes(command, values):
    scenes.write("image.tif", values)
    scenes.write("flags.tif", (np.indices(values.shape[1:])[0] < 20).astype("uint8") * 7)
    bands = [{"name": f"b{at}", "eo:common_name": name} for at, name in enumerate(("blue", "green", "red", "nir"))]
    classes = [{"value": 0, "name": "cloud_free"}, {"value": 7, "name": "cloud"}]
    assets = {
        "image": {"href": "./image.tif", "type": TIFF, "bands": bands, "raster:scale": 0.0001},
        "flags": {"href": "flags.tif", "type": TIFF, "classification:classes": classes},
    }
    document = item("") | {
        "assets": assets,
        "properties": {"datetime": "2024-01-01T00:00:00Z"},
        "stac_version": "1.1.0",
    }
    result = segment.run(save("item.json", document))
    assert result.classes[0].name == "Water" and result.classes[0].mean[0] == pytest.approx(0.05, abs=1e-3)
    assert not result.labels[:20].any() and result.labels[20:].all()


def test_a_collection_is_a_batch_a_mosaic_or_a_series(command, values, truth):
    write_product(Path("a"), values, cloud=np.s_[:20])
    write_product(Path("b"), values, cloud=np.s_[60:])
    path = save("items.json", item("a", "first"), item("b", "second", day="2024-05-01"))
    tiles = command(path, "--json").succeeded().objects
    assert [tile["scene"] for tile in tiles] == ["items.json#first", "items.json#second"]
    assert segment.run("items.json#second").name == "second"
    assert scenes.ari(segment.run(path, mosaic=True).labels, truth) == 1
    series = segment.run(pystac.ItemCollection.from_file(path).items[::-1], stack=True)
    assert series.model.band_set.dates == ["2024-04-15", "2024-05-01"]
    assert scenes.ari(series.labels, truth) == 1


def test_a_small_boundary_fetches_little_of_each_file(command, tmp_path):
    values = scenes.paint(scenes.patches(3072, 3072), noise=100)
    write_product(tmp_path / "served", values, cloud=np.s_[:0], tiled=True, compress="deflate")
    with serving(tmp_path / "served") as server:
        save("served/item.json", item("."))
        boundary = shapely.box(515_000, 4_983_000, 516_000, 4_984_000)
        result = segment.run(f"{server.url}/item.json", mosaic=True, mask=boundary)
        sent = dict(server.sent)
    assert np.count_nonzero(result.labels) == 100 * 100
    for name in ("B02", "B03", "B04", "B08"):
        (path,) = Path("served").glob(f"*{name}.tif")
        assert 0 < sent[path.name] < 0.05 * path.stat().st_size


def test_planetary_assets_are_signed_and_no_token_is_stored(command, tmp_path, values, monkeypatch):
    write_product(tmp_path / "served" / "tiles", values)
    expiry = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    Path("served/token/127").mkdir(parents=True)
    Path("served/token/127/tiles").write_text(json.dumps({"msft:expiry": expiry, "token": "st=1&sig=hush"}))
    with serving(tmp_path / "served") as server:
        domain = server.host.removeprefix("127")
        settings = SimpleNamespace(sas_url=f"{server.url}/token", subscription_key=None)
        monkeypatch.setattr(planetary, "BLOB_DOMAIN", domain)
        monkeypatch.setattr(planetary_computer.sas, "BLOB_STORAGE_DOMAIN", domain)
        monkeypatch.setattr(planetary_computer.sas.Settings, "get", lambda: settings)
        ran = command(save("item.json", item(f"{server.url}/tiles", scaling=False)), "--json").succeeded()
    paths = [path for _, path, _ in server.requests]
    assert sum(path.startswith("/token") for path in paths) == 1
    assert all("sig=hush" in path for path in paths if ".tif" in path)
    written = b"".join(path.read_bytes() for path in Path("outputs").rglob("*") if path.is_file())
    assert b"hush" not in written + ran.out.encode() + ran.err.encode()


def test_bad_items_get_one_line(command, tmp_path, values):
    command(save("bare.json", item("x") | {"assets": {"a": {"href": "a.xml"}}})).refused("no GeoTIFF", "among a")
    command(save("none.json", links=[])).refused("no items")
    command(save("area.geojson", {"type": "Feature", "geometry": None})).refused("no STAC item", "--mask")
    command(save("odd.json", {"type": "Feature", "assets": {}})).refused("not valid STAC")
    Path("cut.json").write_text('{"type": "Feat')
    command("cut.json").refused("not valid JSON")

    write_product(tmp_path / "private", values)
    Path("served").mkdir()
    with serving(tmp_path / "served") as server:
        save("served/page.json", item("x"), links=[{"rel": "next", "href": "more"}])
        command(f"{server.url}/page.json").refused("only one page", "stac-client")
        save("served/local.json", item((tmp_path / "private").as_uri()))
        command(f"{server.url}/local.json").refused("no GeoTIFF")
        command(f"{server.url}/gone.json?token=hush").refused("gone.json cannot be read (HTTP 404)")

"""Which requests to a bucket are signed.

Without credentials, GDAL may search the network for some. So these tests check the chosen settings, and open an object
only on loopback, with keys or AWS_NO_SIGN_REQUEST set.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyogrio
import pytest

import segment
from segment.inputs.fingerprints import fingerprint
from segment.raster.access import environment
from segment.raster.buckets import setting, unsigned_settings
from segment.raster.vector_access import vector_environment
from tests.scenes import write

ALL_UNSIGNED = {"AWS_NO_SIGN_REQUEST": "YES", "GS_NO_SIGN_REQUEST": "YES", "AZURE_NO_SIGN_REQUEST": "YES"}


def signed():
    return {name.partition("_")[0] for name in ALL_UNSIGNED if unsigned_settings().get(name) != "YES"}


def test_without_credentials_nothing_is_signed(monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "public")
    with environment():
        assert {name: setting(name) for name in ALL_UNSIGNED} == ALL_UNSIGNED
    with vector_environment("s3://bucket/area.gpkg"):
        assert pyogrio.get_gdal_config_option("AWS_NO_SIGN_REQUEST")
    assert pyogrio.get_gdal_config_option("AWS_NO_SIGN_REQUEST") is None


@pytest.mark.parametrize(
    ("name", "value", "provider"),
    [
        ("AWS_SECRET_ACCESS_KEY", "x", "AWS"),
        ("AWS_PROFILE", "work", "AWS"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "token", "AWS"),
        ("AWS_NO_SIGN_REQUEST", "NO", "AWS"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "key.json", "GS"),
        ("AZURE_STORAGE_SAS_TOKEN", "x", "AZURE"),
    ],
)
def test_a_setting_has_its_own_provider_signed(monkeypatch, name, value, provider):
    monkeypatch.setenv(name, value)
    assert signed() == {provider}


@pytest.mark.parametrize(
    ("name", "text", "providers"),
    [
        (".aws/credentials", "[default]\naws_secret_access_key = x", {"AWS"}),
        (".aws/credentials", "\ufeff[default]\r\naws_secret_access_key=x\r\n", {"AWS"}),
        (".aws/credentials", "[work]\naws_secret_access_key = x", set()),
        (".aws/config", "[default]\nrole_arn = x", {"AWS"}),
        (".aws/config", "[default]\nregion = eu-west-1", set()),
        (".boto", "[Credentials]\ngs_oauth2_refresh_token = x", {"GS"}),
        (".azure/config", "[storage]\naccount = a\nkey = x", {"AZURE"}),
        (".azure/config", "[cloud]\nname = AzureCloud", set()),
    ],
)
def test_a_file_counts_only_if_it_holds_credentials(name, text, providers):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, "utf-8")
    assert signed() == providers


@pytest.mark.parametrize("has_keys", [True, False])
def test_an_object_is_read_and_its_change_is_noticed(server, tmp_path, values, monkeypatch, has_keys):
    settings = {"AWS_S3_ENDPOINT": server.host, "AWS_HTTPS": "NO", "AWS_VIRTUAL_HOSTING": "FALSE"}
    if has_keys:
        settings |= {"AWS_ACCESS_KEY_ID": "me", "AWS_SECRET_ACCESS_KEY": "x"}
    else:
        settings |= {"AWS_NO_SIGN_REQUEST": "YES"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)

    write(tmp_path / "bucket" / "a.tif", values)
    before = fingerprint(["s3://bucket/a.tif"])
    assert segment.run("s3://bucket/a.tif", k=3).labels.all()
    assert fingerprint(["s3://bucket/a.tif"]) == before
    write(tmp_path / "bucket" / "a.tif", values[::-1])
    assert fingerprint(["s3://bucket/a.tif"]) not in (before, None)
    assert {bool(authorization) for _, _, authorization in server.requests} == {has_keys}


def test_a_lasting_thread_keeps_no_setting_of_an_earlier_run(monkeypatch):
    def signing_setting():
        with environment():
            return setting("AWS_NO_SIGN_REQUEST")

    with ThreadPoolExecutor(1) as thread:
        with environment():
            assert thread.submit(signing_setting).result() == "YES"
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "x")
        assert thread.submit(signing_setting).result() == ""

"""Whether to sign requests to S3, Google Cloud Storage and Azure.

Left to itself, GDAL asks the network for credentials when it finds none here, and then refuses even a public bucket.
"""

import configparser
import os
from contextlib import AbstractContextManager, nullcontext

import rasterio
from rasterio.env import get_gdal_config
from rasterio.session import Session

# Settings that hold credentials, or say where to get them.
_AWS_SETTINGS = (
    "AWS_SECRET_ACCESS_KEY",
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
_GOOGLE_SETTINGS = (
    "GS_SECRET_ACCESS_KEY",
    "GS_OAUTH2_REFRESH_TOKEN",
    "GS_OAUTH2_PRIVATE_KEY",
    "GS_OAUTH2_PRIVATE_KEY_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "CPL_MACHINE_IS_GCE",
)
_AZURE_SETTINGS = (
    "AZURE_STORAGE_CONNECTION_STRING",
    "AZURE_STORAGE_ACCESS_KEY",
    "AZURE_STORAGE_ACCESS_TOKEN",
    "AZURE_STORAGE_SAS_TOKEN",
    "AZURE_SAS",
    "AZURE_FEDERATED_TOKEN_FILE",
    "AZURE_IMDS_CLIENT_ID",
    "AZURE_IMDS_OBJECT_ID",
    "AZURE_IMDS_MSI_RES_ID",
)
# The same in each provider's own files.
_AWS_KEYS = {"aws_secret_access_key", "role_arn", "sso_session", "sso_start_url", "credential_process"}
_GOOGLE_KEYS = {"gs_secret_access_key", "gs_oauth2_refresh_token"}
_AZURE_KEYS = {"connection_string", "key", "sas_token"}


def unsigned_settings() -> dict[str, str]:
    """GDAL's settings that turn signing off for each provider for which the user has set nothing up."""
    providers = {
        "AWS_NO_SIGN_REQUEST": _has_aws_credentials,
        "GS_NO_SIGN_REQUEST": _has_google_credentials,
        "AZURE_NO_SIGN_REQUEST": _has_azure_credentials,
    }
    settings = {}
    for name, has_credentials in providers.items():
        if chosen := setting(name):
            settings[name] = chosen
        elif not has_credentials():
            settings[name] = "YES"
    return settings


def signing(path: str) -> AbstractContextManager[object]:
    """Have boto3, if it is installed, get the credentials that the user has set up for a path on S3.

    It knows kinds of profile that GDAL does not.
    """
    if "/vsis3/" not in path or setting("AWS_SECRET_ACCESS_KEY") or is_on("AWS_NO_SIGN_REQUEST"):
        return nullcontext()
    return rasterio.Env(session=Session.aws_or_dummy())


def setting(name: str) -> str:
    """One of GDAL's settings, from the environment, its configuration file or a `rasterio.Env`. Empty if not set."""
    return get_gdal_config(name, normalize=False) or ""


def is_on(name: str) -> bool:
    """Whether GDAL takes a setting for yes."""
    return setting(name).upper() not in ("", "NO", "FALSE", "OFF", "0")


def _has_aws_credentials() -> bool:
    if any(map(setting, _AWS_SETTINGS)):
        return True
    credentials = setting("CPL_AWS_CREDENTIALS_FILE") or setting("AWS_SHARED_CREDENTIALS_FILE") or "~/.aws/credentials"
    configuration = setting("AWS_CONFIG_FILE") or "~/.aws/config"
    keys = _keys_in(credentials, "default") | _keys_in(configuration, "default", "profile default")
    return bool(keys & _AWS_KEYS)


def _has_google_credentials() -> bool:
    if any(map(setting, _GOOGLE_SETTINGS)):
        return True
    return bool(_keys_in(setting("CPL_GS_CREDENTIALS_FILE") or "~/.boto", "Credentials") & _GOOGLE_KEYS)


def _has_azure_credentials() -> bool:
    if any(map(setting, _AZURE_SETTINGS)):
        return True
    if setting("AZURE_STORAGE_ACCOUNT"):  # GDAL then leaves the file unread.
        return False
    folder = setting("AZURE_CONFIG_DIR") or "~/.azure"
    return bool(_keys_in(os.path.join(folder, "config"), "storage") & _AZURE_KEYS)


def _keys_in(path: str, *sections: str) -> set[str]:
    """The names that some sections of an INI file set."""
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        parser.read(os.path.expanduser(path), encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError):
        return set()
    return {name for section in sections if parser.has_section(section) for name in parser.options(section)}

"""Telling URLs from paths, and keeping their tokens out of outputs and logs.

These are patterns and not `urllib.parse`, because URLs also come inside messages and GDAL's own paths.
"""

import re

_GDAL_REMOTE = re.compile(r"/vsi(curl|s3|gs|az|adls|oss|swift)")
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_QUERY_WITH_VALUES = r"\?[^\s'\"]*=[^\s'\"]*"
_URL_AND_ANY_QUERY = r"(?P<url>://[^\s?'\"]*)\?[^\s'\"]*"
_QUERY = re.compile(f"{_QUERY_WITH_VALUES}|{_URL_AND_ANY_QUERY}")
_CREDENTIAL_NAMES = (
    r"x-\w+-[\w-]+",  # Amazon and Google
    r"\w*(token|sig|key|expires|policy|auth)[\w-]*",
    r"s\w{1,4}",  # Azure
)
_CREDENTIAL = re.compile(rf"(?<=[?&])({'|'.join(_CREDENTIAL_NAMES)})=[^&]*", re.IGNORECASE)


def is_remote(path: str) -> bool:
    """Whether a path is read over the network."""
    return "://" in path or bool(_GDAL_REMOTE.match(path))


def redact(text: str) -> str:
    """Cut the password and the query, where tokens live, from every URL in a text."""
    text = _USER_AND_PASSWORD.sub("", text)
    return _QUERY.sub(r"\g<url>", text)


def query_without_credentials(url: str) -> str:
    """The part of a URL's query that stays the same when the URL is signed again."""
    _, _, query = url.partition("?")
    return _CREDENTIAL.sub("", f"?{query}")

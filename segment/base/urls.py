"""Telling URLs from paths, and keeping their tokens out of outputs and logs.

A URL is found by patterns, because it also comes inside messages and GDAL's own paths, and users paste it with
characters that no URL may hold.
"""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode

_GDAL_REMOTE = re.compile(r"(^|[/:{\",])/?vsi(curl|s3|gs|az|adls|oss|swift|webhdfs)(_streaming)?[/?]")
_CURL_OPTIONS = re.compile(r"/vsicurl\?(?:.*?&)??url=(?P<url>[^&}\"]*)[^}\"]*", re.DOTALL)

_SCHEME_END = r"(?P<start>://|\bhttps?:[/\\](?!/))"  # `pathlib` leaves one slash of the two.
_USER = re.compile(_SCHEME_END + r"[^/?]*@")
# A colon that no port follows begins a password, which may hold a slash or a question mark.
_USER_WITH_ODD_PASSWORD = re.compile(_SCHEME_END + r"[^/\\?:@\[\s]+:(?!\d*([/\\?#\s\"']|$))[^@]*@")
_CONNECTION_PASSWORD = re.compile(r"\b(password|pwd)=('[^']*'|\S*)", re.IGNORECASE)
_PATH_PARAMETER = re.compile(r"[;/](?P<name>[\w.-]+)=[^/;?]*")
_QUERY_START = re.compile(r"[?#]|%3F(?=.*(=|%3D))", re.IGNORECASE)
_QUERY_WITH_VALUES = re.compile(r"\?.*=.*", re.DOTALL)
_QUERY_IN_TEXT = re.compile(r"(\?|%3F|[&;#](?=[\w.-]+=))(?=\S).*", re.DOTALL | re.IGNORECASE)
_SHORTEST_SECRET = 4  # Shorter pieces of a query are also words and numbers of a message.

# GDAL's paths that go on after the URL in them.
_WRAPPED = (
    re.compile(r'(?P<before>\w+:(\w+:)*")(?P<url>.*)(?P<after>"(:[\w/ .:-]*)?)', re.DOTALL),
    re.compile(r"(?P<before>(/vsi\w+/)+\{)(?P<url>.*)(?P<after>\}(/[^?=&]*)?)", re.DOTALL),
    re.compile(r"(?P<before>(zip|tar)\+)(?P<url>.*)(?P<after>![^?=&]*\.\w+)", re.DOTALL),
)
_XML_TEXT = re.compile(r"(?<=>)[^<]+")

# fmt: off
_CREDENTIALS = frozenset({
    "token", "access_token", "accesstoken", "access-token", "auth_token", "authtoken", "auth-token", "id_token",
    "session_token", "security-token", "private_token", "api_token", "__token__", "jwt", "bearer", "auth",
    "authorization", "authkey", "api_key", "apikey", "api-key", "subscription-key", "access_key", "password", "secret",
    "client_secret", "sig", "signature", "hmac", "hdnts", "jsessionid", "phpsessid", "sessionid",
})
# Each scheme's parameters, under the one that shows it to be in use. Alone, `sr` or `policy` may choose the scene.
_SIGNING_SCHEMES = {
    "sig": {  # Azure
        "sv", "ss", "srt", "sr", "sp", "st", "se", "sip", "spr", "si", "sdd", "ses", "skoid", "sktid", "skt", "ske",
        "sks", "skv", "saoid", "suoid", "scid", "skdutid", "sduoid", "rscc", "rscd", "rsce", "rscl", "rsct",
    },
    "signature": {  # CloudFront, Cloud CDN, and the older signatures of S3 and Google
        "expires", "policy", "key-pair-id", "hash-algorithm", "keyname", "urlprefix", "awsaccesskeyid",
        "googleaccessid", "ossaccesskeyid", "x-amz-security-token",
    },
    "x-amz-signature": {
        "x-amz-signature", "x-amz-algorithm", "x-amz-credential", "x-amz-date", "x-amz-expires", "x-amz-signedheaders",
        "x-amz-security-token", "x-amz-content-sha256", "x-amz-region-set", "x-amz-s3session-token",
    },
    "x-goog-signature": {
        "x-goog-signature", "x-goog-algorithm", "x-goog-credential", "x-goog-date", "x-goog-expires",
        "x-goog-signedheaders",
    },
    "token": {"expires"},
}
# fmt: on


def is_remote(path: str) -> bool:
    """Whether a path is a URL, or one of GDAL's paths that is read over the network."""
    return "://" in path or ("vsi" in path and bool(_GDAL_REMOTE.search(path)))


def redact(path: str) -> str:
    """A path or URL without its user, password, query and whatever else may hold a token.

    All that follows the start of a query goes, since a token may hold any character. For a message, use `redact_text`.
    """
    if path.lstrip().startswith("<"):  # a VRT, written out
        return _XML_TEXT.sub(lambda text: redact(text[0]), path)
    for pattern in _WRAPPED:
        if wrapped := pattern.fullmatch(path):
            return wrapped["before"] + redact(wrapped["url"]) + wrapped["after"]

    path = _without_user(_without_curl_options(path))
    if not is_remote(path) and not re.search(_SCHEME_END, path):
        return _QUERY_WITH_VALUES.sub("", path)
    address = _QUERY_START.split(path, maxsplit=1)[0]
    return _PATH_PARAMETER.sub(_kept_if_folder, address)


def redact_text(text: str, *paths: str) -> str:
    """A library's message without the tokens of any URL in it, or of the `paths` that it may be about.

    GDAL calls a file by what follows its last slash, which may be the end of a token. Only the path tells that.
    """
    for path in paths:
        text = text.replace(path, redact(path))
        for secret in _secrets(path):
            text = text.replace(secret, "")
    text = _without_user(_without_curl_options(text))
    text = _QUERY_IN_TEXT.sub("", text)
    return _PATH_PARAMETER.sub(_kept_if_folder, text)


def query_without_credentials(url: str) -> str:
    """The parameters of a URL that say what is wanted, and so stay the same when it is signed again."""
    address, _, query = _without_user(_without_curl_options(url)).partition("?")
    parameters = parse_qsl(query, keep_blank_values=True, errors="surrogateescape")
    if is_remote(address):
        parameters += re.findall(r";([\w.-]+)=([^/;]*)", address)

    names = {name.lower() for name, _ in parameters}
    credentials = set(_CREDENTIALS)
    for mark in names.intersection(_SIGNING_SCHEMES):
        credentials |= _SIGNING_SCHEMES[mark]
    kept = [(name, value) for name, value in parameters if name.lower() not in credentials]
    kept.sort(key=lambda parameter: parameter[0])
    return "?" + urlencode(kept, errors="surrogateescape")


def _without_curl_options(text: str) -> str:
    """Spell /vsicurl?url=... as /vsicurl/..., dropping options such as cookies and headers."""
    return _CURL_OPTIONS.sub(lambda options: "/vsicurl/" + unquote(options["url"]), text)


def _without_user(text: str) -> str:
    text = _USER.sub(r"\g<start>", text)
    text = _USER_WITH_ODD_PASSWORD.sub(r"\g<start>", text)
    if re.search(r"\b(PG|MYSQL|MSSQL|OCI|ODBC):", text):
        return _CONNECTION_PASSWORD.sub("", text)
    return text


def _kept_if_folder(parameter: re.Match[str]) -> str:
    """Keep a folder such as /year=2024, and drop /token=... and any ;name=value."""
    if parameter[0].startswith("/") and parameter["name"].lower() not in _CREDENTIALS:
        return parameter[0]
    return ""


def _secrets(path: str) -> list[str]:
    """The forms in which a message may hold a URL's query or the end of it, the longest first."""
    _, mark, query = path.partition("?")
    if not mark:
        return []
    forms = {query, unquote(query), quote(query, errors="replace"), query.replace(" ", "%20")}
    ends = {re.split(r"[/\\]", form)[-1] for form in forms}
    secrets = {mark + form for form in forms} | ends
    return sorted((secret for secret in secrets if len(secret) >= _SHORTEST_SECRET), key=len, reverse=True)

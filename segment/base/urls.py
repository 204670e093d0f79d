"""Telling URLs from paths, and keeping their tokens out of outputs and logs."""

import re


def is_remote(path: str) -> bool:
    return "://" in path or bool(re.match(r"/vsi(curl|s3|gs|az|adls|oss|swift)", path))


def redact(text: str) -> str:
    """Cut the password and the query, where tokens live, from every URL in a text."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"\?[^\s'\"]*=[^\s'\"]*|(://[^\s?'\"]*)\?[^\s'\"]*", r"\1", text)

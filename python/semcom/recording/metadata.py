"""Parsing metadata, and the version of the `semcom` extension."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from semcom.errors import InputError, require

MAJOR_VERSION = 1
EXTENSION = {"name": "semcom", "version": f"{MAJOR_VERSION}.0.0", "optional": True}
META, DATA = ".sigmf-meta", ".sigmf-data"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
MAX_BYTES = 2 << 30

#: Truth repeats a few distances millions of times: sharing their objects saves most of its memory.
shared_float: Callable[[str], float] = lru_cache(maxsize=4096)(float)


def require_size(size: int) -> None:
    require(
        size <= MAX_BYTES, f"its metadata is over the limit of {MAX_BYTES >> 30} GiB: split the recording"
    )


def parse(text: bytes) -> dict[str, Any]:
    try:
        metadata = json.loads(text, parse_float=shared_float)
    except (ValueError, RecursionError) as error:
        raise InputError(f"its metadata is not JSON in UTF-8 ({error}): mend it, or save it again") from error
    require(
        isinstance(metadata, dict) and isinstance(metadata.get("global"), dict),
        'its metadata has no "global" object, so it is not SigMF: name a .sigmf-meta file',
    )
    extensions = metadata["global"].get("core:extensions")
    for extension in extensions if isinstance(extensions, list) else ():  # before SigMF 1.0 it was no list
        if isinstance(extension, dict):
            _require_supported(extension)
    return dict(metadata)


def _require_supported(extension: dict[str, Any]) -> None:
    name, version = extension.get("name"), str(extension.get("version"))
    if name == EXTENSION["name"]:
        major = re.match(r"v?(\d{1,9})", version)
        require(
            major and int(major[1]) <= MAJOR_VERSION,
            f"it has semcom format version {version!r} and this release reads up to {MAJOR_VERSION}.x: "
            "upgrade gr-semcom",
        )
    else:
        require(
            extension.get("optional") is not False,
            f"it requires the SigMF extension {name!r}, which is not supported: "
            'if its samples are plain IQ, set "optional": true for it',
        )

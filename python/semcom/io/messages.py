"""Reading a message that crossed ZeroMQ, and checking its values."""

import json
from typing import Any

from semcom.errors import InputError, require
from semcom.io import serialised_pmt
from semcom.io.publisher import VERSION
from semcom.io.sockets import OVERSIZE

MAX_MESSAGE_BYTES = 1 << 18
MAX_NAME = 64
MAX_TIME_S = 1e11


def is_number(value: Any, low: float, high: float) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and low <= value <= high


def is_user(value: Any) -> bool:
    return (type(value) is int and abs(value) < 1 << 63) or is_name(value)


def is_name(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_NAME and value.isprintable()


def decode(frame: bytes) -> dict[str, Any]:
    """The items of a JSON object or a PMT dictionary, of this version."""
    fits = len(frame) <= MAX_MESSAGE_BYTES and frame != OVERSIZE
    require(fits, f"a message has at most {MAX_MESSAGE_BYTES} bytes")
    try:
        items = serialised_pmt.loads(frame) if serialised_pmt.is_pmt(frame) else json.loads(frame)
    except (ValueError, RecursionError) as error:
        raise InputError(f"a message must be JSON or a serialised PMT ({error})") from error
    require(isinstance(items, dict), "a message must be a JSON object or a PMT dictionary")
    require(
        is_number(items.get("version", VERSION), VERSION, VERSION),
        f"a message is not of version {VERSION}: upgrade gr-semcom",
    )
    return dict(items)

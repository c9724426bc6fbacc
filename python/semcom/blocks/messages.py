"""Between PMTs and Python values."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pmt

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.reports import Report

symbol = cache(pmt.intern)


def to_pmt(value: Any) -> Any:
    if isinstance(value, float):
        return pmt.from_double(value)
    if isinstance(value, int):
        return pmt.from_long(value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return to_pmt(value.tolist())
    if isinstance(value, np.ndarray) and value.dtype.kind == "c":
        return pmt.init_c32vector(value.size, value.ravel().tolist())
    if isinstance(value, np.ndarray):
        make = pmt.init_f32vector if value.dtype == np.float32 else pmt.init_f64vector
        return make(value.size, value.ravel().tolist())
    if isinstance(value, bytes):
        return pmt.init_u8vector(len(value), list(value))
    if isinstance(value, list):
        result = pmt.make_vector(len(value), pmt.PMT_NIL)
        for place, item in enumerate(value):
            pmt.vector_set(result, place, pmt.from_long(item) if type(item) is int else pmt.to_pmt(item))
        return result
    if isinstance(value, dict):
        result = pmt.make_dict()
        for key, item in value.items():
            result = pmt.dict_add(result, symbol(key), to_pmt(item))
        return result
    return value if isinstance(value, pmt.pmt_base) else pmt.to_pmt(value)


def serialised(fields: Mapping[str, Any]) -> bytes:
    """A message as GNU Radio's ZMQ message blocks send it."""
    return bytes(pmt.serialize_str(to_pmt(dict(fields))))


def to_pdu(values: ComplexArray) -> Any:
    return pmt.cons(pmt.make_dict(), pmt.init_c32vector(len(values), values.tolist()))


def from_pmt(value: Any) -> Any:
    """As `pmt.to_python`, with short cuts for what every burst carries."""
    if pmt.is_real(value):
        return pmt.to_double(value)
    if pmt.is_integer(value):
        return pmt.to_long(value)
    if pmt.is_f64vector(value):
        return np.array(pmt.f64vector_elements(value))
    if pmt.is_f32vector(value):
        return np.array(pmt.f32vector_elements(value), np.float32)
    if pmt.is_vector(value):
        return [from_pmt(pmt.vector_ref(value, place)) for place in range(pmt.length(value))]
    return pmt.to_python(value)


def time_tag(seconds: int, fraction: float) -> Any:
    """The value of `rx_time`, as gr-uhd makes it."""
    return pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction))


def fields_of(message: Any, *needed: str) -> dict[str, Any]:
    """The items of a dictionary, which must have the `needed` keys."""
    fields = {}
    while pmt.is_pair(message) and pmt.is_pair(item := pmt.car(message)):
        fields[str(pmt.car(item))] = from_pmt(pmt.cdr(item))
        message = pmt.cdr(message)
    require(fields.keys() >= set(needed), f"a message lacks one of {', '.join(needed)}: check the connection")
    return fields


def numbers_of(message: Any) -> FloatArray | None:
    """A number or a vector: bare, in a pair or a PDU, or under `distance_m` or `items` in a dictionary."""
    try:
        value = pmt.to_python(message)
        if isinstance(value, dict):
            value = value["distance_m" if "distance_m" in value else "items"]
        elif pmt.is_pair(message):
            value = value[1]
    except (KeyError, ValueError, TypeError):
        return None
    values = np.array(value, object).ravel().tolist()
    if not values or not all(type(each) in (int, float) for each in values):
        return None
    return np.array(values, np.float64)


def report_of(message: Any) -> Report | None:
    """A number, bare or in a pair as a QT GUI widget sends it, or a dictionary with `snr_db`."""
    if pmt.is_pair(message) and pmt.is_number(pmt.cdr(message)):
        message = pmt.cdr(message)
    if pmt.is_number(message):
        return Report.read(from_pmt(message))
    try:
        values = {key: pmt.dict_ref(message, symbol(key), pmt.PMT_NIL) for key in ("snr_db", "sender")}
    except (ValueError, TypeError, RuntimeError):
        return None
    given = {key: value for key, value in values.items() if not pmt.is_null(value)}
    if not all(map(pmt.is_number, given.values())):
        return None
    return Report.read({key: from_pmt(value) for key, value in given.items()})


def items_of(message: Any, keys: Sequence[str]) -> tuple[np.ndarray, dict[str, tuple[Any, ...]]] | None:
    """A vector of floats or bytes, and as flat tuples the values that its message has under these `keys`.

    The vector is bare, in a PDU, or under `items` in a dictionary.
    """
    metadata = pmt.PMT_NIL
    if pmt.is_pair(message) and pmt.is_uniform_vector(pmt.cdr(message)):
        metadata, message = pmt.car(message), pmt.cdr(message)
    elif pmt.is_dict(message):
        metadata, message = message, pmt.dict_ref(message, symbol("items"), pmt.PMT_NIL)
    given = {}
    for key in keys if pmt.is_dict(metadata) else ():
        value = pmt.dict_ref(metadata, symbol(key), pmt.PMT_NIL)
        if not pmt.is_null(value):
            given[key] = tuple(np.array(pmt.to_python(value), object).ravel().tolist())
    if pmt.is_u8vector(message):
        return np.array(pmt.u8vector_elements(message), np.uint8), given
    return (from_pmt(message), given) if pmt.is_f32vector(message) or pmt.is_f64vector(message) else None

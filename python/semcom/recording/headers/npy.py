"""NumPy's `.npy`, with a complex vector, or one for each channel as rows or as columns."""

import math
from pathlib import Path
from tokenize import TokenError
from typing import Any

from numpy.lib import format as npy_format

from semcom.errors import InputError, require
from semcom.recording.fields import MISSING_BYTES, PLANAR

MAX_CHANNELS = 8  # more rows than this are as likely to be one channel's buffers


def claims(path: Path, lead: bytes) -> bool:
    return lead.startswith(b"\x93NUMPY")


def read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            first = npy_format.read_magic(file) == (1, 0)
            read_header = npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0
            shape, fortran_order, dtype = read_header(file)
        except (ValueError, TypeError, SyntaxError, TokenError) as error:
            raise InputError("its NumPy header is cut off or damaged: copy it again") from error
        start = file.tell()
    require(
        dtype.kind == "c" and dtype.itemsize in (8, 16),
        f"it is a NumPy array of {dtype.name}: save I + 1j * Q, as complex64 or complex128",
    )
    axes = [length for length in (shape[::-1] if fortran_order else shape) if length != 1]  # slowest first
    channels = min(axes) if len(axes) == 2 else 1
    require(
        len(axes) <= 2 and 1 <= channels <= MAX_CHANNELS,
        f"it is a NumPy array of shape {shape}: save one vector, or one for each of up to {MAX_CHANNELS} "
        "channels. Join a list of buffers with numpy.concatenate",
    )
    planar = len(axes) == 2 and axes[0] <= axes[1]
    spare = path.stat().st_size - start - math.prod(shape) * dtype.itemsize
    require(spare >= 0 or not planar, "its NumPy array is cut off: copy it again")
    require(spare <= 0, "more follows its NumPy array: join the samples in one array, and save that")
    info = {
        "core:datatype": f"cf{4 * dtype.itemsize}_{'be' if dtype.str[0] == '>' else 'le'}",
        "core:num_channels": channels,
        MISSING_BYTES: -spare,
    }
    if planar:
        return {"global": info | {PLANAR: (start, channels, dtype.itemsize)}}
    return {"global": info, "captures": [{"core:sample_start": 0, "core:header_bytes": start}]}

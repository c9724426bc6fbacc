"""SigMF's complex datatypes, their other spellings, and conversion to and from complex64."""

import re
import reprlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import InputError, require

#: As UHD, SoapySDR, rtl_433, GNU Radio and NumPy name them.
SPELLINGS = {
    "cf64": ("fc64", "complex128", "double"),
    "cf32": ("fc32", "complex64", "float", "cfile"),
    "ci32": ("cs32", "sc32"),
    "ci16": ("cs16", "sc16", "short"),
    "ci8": ("cs8", "sc8"),
    "cu32": (),
    "cu16": (),
    "cu8": ("uc8",),
}
NAMES = {spelling: name for name, others in SPELLINGS.items() for spelling in (name, *others)}


@dataclass(frozen=True)
class Datatype:
    name: str  # as SigMF spells it
    component: np.dtype[Any]  # of I and of Q
    bits: int = 0  # of those, that reach full scale, where it has more, or is a float that holds counts
    packed: bool = False  # in just those bits, as WAV has 24

    @classmethod
    def parse(cls, text: Any) -> "Datatype":
        """Little-endian unless the name ends in `_be`."""
        from sigmf.sigmffile import dtype_info

        spelling = str(text).strip().lower()
        require(
            not re.fullmatch(r"r[fiu]\d\d?(_[lb]e)?", spelling),
            f"datatype {spelling} is real-valued: record complex (IQ) samples",
        )
        kind, order = re.sub(r"[_-]?[lb]e$", "", spelling), "_be" if spelling.endswith("be") else "_le"
        name = NAMES.get(spelling) or NAMES.get(kind)
        if name is None:
            raise InputError(
                f"unknown datatype {reprlib.repr(text)}: "
                f"use one of {', '.join(SPELLINGS)}, with _be if big-endian"
            )
        name += "" if name.endswith("8") else order
        return cls(name, dtype_info(name)["component_dtype"])

    @property
    def sample_bytes(self) -> int:
        return 2 * (self.bits // 8 if self.packed else self.component.itemsize)

    @property
    def _full_scale(self) -> float:
        return 2.0 ** ((self.bits or 8 * self.component.itemsize) - 1)

    def decode(self, data: bytes | memoryview, channels: int, channel: int) -> ComplexArray:
        """One channel of interleaved samples, at full scale 1.0. It may share writable `data`."""
        if self.packed:  # each gets a low byte, which the shift takes off as it extends the sign
            padded = np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), ((0, 0), (1, 0)))
            data = (padded.view(self.component) >> 8).tobytes()
        pairs = np.frombuffer(data, self.component).reshape(-1, channels, 2)[:, channel]
        if self.component.kind == "u":  # flipping the top bit centres it with no rounding
            pairs = (pairs ^ pairs.dtype.type(self._full_scale)).view(f"i{self.component.itemsize}")
        with np.errstate(over="ignore", invalid="ignore"):
            values = pairs.astype(np.float32, order="C", copy=not pairs.flags.writeable)
        if self.component.kind != "f" or self.bits:
            values *= np.float32(1 / self._full_scale)
        return values.view(np.complex64).ravel()

    def encode(self, samples: ComplexArray) -> tuple[bytes, int]:
        """The bytes of `samples`, and how many of them clipped. In an integer datatype NaN becomes 0."""
        precise = self.component.itemsize > (4 if self.component.kind == "f" else 2)
        samples = np.ascontiguousarray(samples, np.complex128 if precise else np.complex64)
        values = samples.view(samples.real.dtype)
        if self.component.kind == "f":
            return values.astype(self.component, copy=False).tobytes(), 0
        scale = self._full_scale
        wanted = np.rint(np.nan_to_num(values.clip(-2, 2), copy=False) * scale)
        levels = wanted.clip(-scale, scale - 1)
        over = levels != wanted
        if self.component.kind == "u":
            levels += scale
        return levels.astype(self.component).tobytes(), int(np.count_nonzero(over[::2] | over[1::2]))


def stored_as(text: Any, info: dict[str, Any]) -> Datatype:
    """For reading, where there are two kinds of 24-bit samples: WAV's, and SDRangel's in 32 bits."""
    if text == "ci24":
        return Datatype("ci24_le", np.dtype("<i4"), 24, packed=True)
    datatype = Datatype.parse(text)
    narrow = datatype.name.startswith("ci32") and str(info.get("sdrangel:rx_bits")) == "24"
    return replace(datatype, bits=24) if narrow else datatype

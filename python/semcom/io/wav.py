"""Sound in WAV files, through SciPy. See docs/codecs.md."""

import struct
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.io.files import atomic

SUFFIXES = (".wav", ".wave")
MAX_BYTES = 2 << 30  # of a sound's samples as float32, which are held in memory
MAX_RATE_HZ = 10_000_000
MAX_CHANNELS = 64

# What SciPy raises on a damaged file.
_UNREADABLE = (ValueError, TypeError, ArithmeticError, EOFError, UnboundLocalError, MemoryError, struct.error)


@dataclass(frozen=True)
class Sound:
    """All that a WAV file says besides its samples.

    Args:
        rate_hz: Samples a second in each channel.
        channels: 1 for mono, and 2 for stereo.
        length: Samples in each channel, or None if that is not known.
        sixteen_bits: Whether whole numbers of 16 bits hold its samples. If not, it is written as floats.
    """

    rate_hz: int
    channels: int = 1
    length: int | None = None
    sixteen_bits: bool = False

    def __post_init__(self) -> None:
        require(
            type(self.rate_hz) is int and 1 <= self.rate_hz <= MAX_RATE_HZ,
            f"a sound has a whole number of 1 to {MAX_RATE_HZ:,} samples a second, not {self.rate_hz}",
        )
        require(
            type(self.channels) is int and 1 <= self.channels <= MAX_CHANNELS,
            f"a sound has 1 to {MAX_CHANNELS} channels, not {self.channels}",
        )
        require(
            self.length is None or (type(self.length) is int and self.length > 0),
            f"a sound has one sample or more, not {self.length}",
        )


def is_wav(path: str | Path) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def read(path: Path, warn: Callable[[str], None]) -> tuple[FloatArray, Sound]:
    """float32 (length, channels), with full scale at 1."""
    from scipy.io import wavfile

    too_long = f"{path} holds over {MAX_BYTES // 4:,} samples: split it"
    try:
        require(path.stat().st_size <= MAX_BYTES, too_long)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            rate_hz, stored = wavfile.read(path)
        require(stored.size <= MAX_BYTES // 4, too_long)
        require(stored.size, f"{path} holds no samples: record it again")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except _UNREADABLE as error:
        raise InputError(
            f"{path} is damaged, compressed or no WAV file: save it as a WAV file of PCM or float samples"
        ) from error
    with np.errstate(over="ignore", invalid="ignore"):
        samples = stored.reshape(len(stored), -1).astype(np.float32)
    if stored.dtype.kind == "u":
        samples -= 128
    if stored.dtype.kind != "f":
        samples /= 2 ** (8 * stored.itemsize - 1)
    length, channels = samples.shape
    try:
        sound = Sound(int(rate_hz), channels, length, stored.itemsize <= 2)
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from error
    if any("EOF" in str(each.message) for each in said):
        warn(f"{path} ends after {length / rate_hz:.2f} s, before its stated length: it may be cut")
    return samples, sound


def describe(path: Path) -> Sound:
    return read(path, lambda text: None)[1]


def write(path: Path, samples: FloatArray, sound: Sound) -> None:
    """`samples` is (length, channels). In 16 bits, one beyond full scale is held there."""
    from scipy.io import wavfile

    if sound.sixteen_bits:
        samples = np.rint(samples.clip(-1, 1 - 2**-15) * 2**15).astype(np.int16)
    with atomic(path) as staged:
        wavfile.write(staged, sound.rate_hz, samples)

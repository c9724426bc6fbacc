"""A transmitter's flaws, and the file that holds them. Needs no numba: `front_end` applies them."""

import cmath
import json
import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from semcom.errors import InputError, require
from semcom.io.files import atomic
from semcom.link.channel.amplifier import Amplifier, MemoryPolynomial, Rapp

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Hardware:
    """A modulator's IQ imbalance, then an amplifier, and the oscillator's phase noise. Each may be absent.

    Args:
        amplifier: A `Rapp` curve, a `MemoryPolynomial`, or None.
        iq_image: The modulator gives x + iq_image · conj(x). See `image_of` for a gain and a phase.
        linewidth_hz: Of a free-running oscillator, at half power. Its phase is a random walk whose variance
            grows by 2π linewidth_hz rad² a second.
        phase_noise_deg: The integrated (RMS) phase noise of a locked oscillator.
        phase_noise_bandwidth_hz: The offset up to which the locked oscillator's noise is flat. Beyond it the
            noise falls by 20 dB a decade.

    >>> from semcom.link.channel.hardware import Hardware
    >>> Hardware.of(backoff_db=6, iq_gain_db=0.5, iq_phase_deg=2).describe()
    'Rapp amplifier (back-off 6 dB, smoothness 2, AM/PM 0°), IQ image -29.5 dB'
    """

    amplifier: Amplifier | None = None
    iq_image: complex = 0j
    linewidth_hz: float = 0.0
    phase_noise_deg: float = 0.0
    phase_noise_bandwidth_hz: float = 10e3

    def __post_init__(self) -> None:
        require(abs(self.iq_image) < 1, "the IQ image must be weaker than the signal: give a size below 1")
        require(0 <= self.linewidth_hz <= 1e9, "the linewidth must lie between 0 and 1e9 Hz")
        require(0 <= self.phase_noise_deg <= 180, "the phase noise must lie between 0 and 180 degrees")
        require(
            1e-3 <= self.phase_noise_bandwidth_hz <= 1e9,
            "the phase noise's bandwidth must lie between 0.001 and 1e9 Hz",
        )

    @classmethod
    def of(
        cls,
        hardware: "Hardware | str | Path | None" = None,
        *,
        backoff_db: float | None = None,
        smoothness: float | None = None,
        am_pm_deg: float | None = None,
        iq_gain_db: float | None = None,
        iq_phase_deg: float | None = None,
        iq_image: complex | None = None,
        linewidth_hz: float | None = None,
        phase_noise_deg: float | None = None,
        phase_noise_bandwidth_hz: float | None = None,
    ) -> "Hardware":
        """Hardware by its usual parameters. Each one that is given replaces that of `hardware`.

        Args:
            hardware: Hardware or its file. Without one, what is not given is ideal.
            backoff_db: The amplifier's input back-off. It adds a `Rapp` amplifier where there is none.
            smoothness: Of a `Rapp` amplifier.
            am_pm_deg: Of a `Rapp` amplifier.
            iq_gain_db: The Q branch's gain over the I branch's.
            iq_phase_deg: The Q branch's phase error.
            iq_image: In place of that gain and phase. This and the rest are as in the class.
        """
        if not isinstance(hardware, Hardware):
            hardware = cls.load(hardware) if hardware else cls()
        amplifier, curve = hardware.amplifier, _given(smoothness=smoothness, am_pm_deg=am_pm_deg)
        if backoff_db is not None:
            amplifier = replace(amplifier, backoff_db=backoff_db) if amplifier else Rapp(backoff_db)
        if curve:
            require(amplifier, "a smoothness or an AM/PM needs an amplifier: give its back-off too")
            if not isinstance(amplifier, Rapp):
                raise InputError("a memory polynomial has no smoothness or AM/PM to set: leave them out")
            amplifier = replace(amplifier, **curve)
        if iq_gain_db is not None or iq_phase_deg is not None:
            require(iq_image is None, "give the IQ imbalance as a gain and a phase, or as an image, not both")
            gain_db, phase_deg = imbalance_of(hardware.iq_image)
            iq_image = image_of(
                gain_db if iq_gain_db is None else iq_gain_db,
                phase_deg if iq_phase_deg is None else iq_phase_deg,
            )
        rest = _given(
            iq_image=iq_image,
            linewidth_hz=linewidth_hz,
            phase_noise_deg=phase_noise_deg,
            phase_noise_bandwidth_hz=phase_noise_bandwidth_hz,
        )
        return replace(hardware, amplifier=amplifier, **rest)

    @property
    def has_phase_noise(self) -> bool:
        return bool(self.linewidth_hz or self.phase_noise_deg)

    @property
    def ideal(self) -> bool:
        """Whether it leaves every sample as it is."""
        return not (self.amplifier or self.iq_image or self.has_phase_noise)

    def describe(self) -> str:
        parts = [self.amplifier.describe()] if self.amplifier else []
        if self.iq_image:
            parts.append(f"IQ image {20 * math.log10(abs(self.iq_image)):.1f} dB")
        if self.linewidth_hz:
            parts.append(f"linewidth {self.linewidth_hz:.3g} Hz")
        if self.phase_noise_deg:
            parts.append(
                f"phase noise {self.phase_noise_deg:.3g}° within {self.phase_noise_bandwidth_hz:.0f} Hz"
            )
        return ", ".join(parts) or "ideal hardware"

    def stored(self) -> dict[str, Any]:
        """The JSON object of its file, in which a complex number is [real, imaginary]."""
        stored = {"format_version": FORMAT_VERSION, **asdict(self), "iq_image": _pair(self.iq_image)}
        if isinstance(self.amplifier, Rapp):
            stored["amplifier"] = {"model": "rapp", **asdict(self.amplifier)}
        elif self.amplifier:
            stored["amplifier"] = {
                "model": "memory_polynomial",
                "backoff_db": self.amplifier.backoff_db,
                "coefficients": [[_pair(value) for value in row] for row in self.amplifier.coefficients],
            }
        return stored

    @classmethod
    def from_stored(cls, stored: Any) -> "Hardware":
        """The reverse of `stored`. What is left out or null is ideal."""
        require(isinstance(stored, dict), "it is no JSON object")
        fields = _given(**stored)
        version = fields.pop("format_version", FORMAT_VERSION)
        require(float(version) <= FORMAT_VERSION, f"its format version {version} needs a newer gr-semcom")
        _check_keys(fields, cls)
        amplifier, image = fields.pop("amplifier", None), fields.pop("iq_image", 0)
        numbers = {key: float(value) for key, value in fields.items()}
        return cls(None if amplifier is None else _amplifier(amplifier), _complex(image), **numbers)

    def save(self, path: str | Path) -> None:
        with atomic(Path(path)) as staged:
            staged.write_text(json.dumps(self.stored(), indent=2, default=float) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> "Hardware":
        file = Path(path).expanduser()
        require(file.is_file(), f"no hardware file {str(path)!r}: give one that `link calibrate` wrote")
        try:
            require(file.stat().st_size <= MAX_FILE_BYTES, "it is over 1 MiB")
            return cls.from_stored(json.loads(file.read_bytes()))
        except (OSError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise InputError(f"cannot use {path} as hardware: {error}") from error


IDEAL = Hardware()


def image_of(gain_db: float, phase_deg: float) -> complex:
    """The image of a modulator that gives I + j g Q, where g has this gain and phase: (1 - g) / (1 + g)."""
    require(abs(gain_db) <= 40, "the IQ gain imbalance must lie within ±40 dB")
    require(abs(phase_deg) < 90, "the IQ phase imbalance must lie within ±90 degrees")
    branch = cmath.rect(10 ** (gain_db / 20), math.radians(phase_deg))
    return (1 - branch) / (1 + branch)


def imbalance_of(image: complex) -> tuple[float, float]:
    """The gain in dB and the phase in degrees that give this image."""
    branch = (1 - image) / (1 + image)
    return 20 * math.log10(abs(branch)), math.degrees(cmath.phase(branch))


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _pair(value: complex) -> list[float]:
    return [float(value.real), float(value.imag)]


def _complex(stored: Any) -> complex:
    if isinstance(stored, list):
        require(len(stored) == 2, "a complex number is written as [real, imaginary]")
        return complex(float(stored[0]), float(stored[1]))
    return complex(stored)


def _check_keys(stored: dict[str, Any], kind: Any) -> None:
    known = list(kind.__dataclass_fields__)
    for key in stored:
        require(key in known, f"{key!r} is none of {', '.join(known)}")


def _amplifier(stored: Any) -> Amplifier:
    require(isinstance(stored, dict), "its amplifier is no JSON object")
    fields = dict(stored)
    model = str(fields.pop("model", "rapp")).lower()
    require(model in ("rapp", "memory_polynomial"), f"{model!r} is neither rapp nor memory_polynomial")
    _check_keys(fields, Rapp if model == "rapp" else MemoryPolynomial)
    require("backoff_db" in fields, "its amplifier has no backoff_db")
    if model == "rapp":
        return Rapp(**{key: float(value) for key, value in fields.items()})
    rows = tuple(tuple(map(_complex, row)) for row in fields.get("coefficients", ()))
    return MemoryPolynomial(float(fields["backoff_db"]), rows)

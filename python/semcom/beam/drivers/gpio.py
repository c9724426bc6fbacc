"""A front end that takes a beam's index on GPIO pins, with or without a strobe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from semcom.beam.codebook import MAX_BEAMS
from semcom.errors import require

BANK_PINS = 32


class Write(NamedTuple):
    """The fields of gr-uhd's `gpio` command."""

    bank: str
    attr: str
    value: int
    mask: int


@dataclass(frozen=True)
class PinMap:
    pins: tuple[int, ...] = (0, 1, 2, 3, 4, 5)  # of the index, lowest bit first
    strobe: int | None = None
    active_low: bool = False  # of the strobe
    bank: str = "FP0"

    def __post_init__(self) -> None:
        used = self.pins if self.strobe is None else (*self.pins, self.strobe)
        require(1 < self.beams <= MAX_BEAMS, f"an index takes 1 to {MAX_BEAMS.bit_length() - 1} pins")
        require(all(pin in range(BANK_PINS) for pin in used), f"a bank's pins are 0 to {BANK_PINS - 1}")
        require(len(set(used)) == len(used), "a pin is named twice: give each bit and the strobe its own")
        require(self.bank, "name the GPIO bank, such as FP0")

    @property
    def beams(self) -> int:
        return 1 << len(self.pins)

    def require_bank(self, listed: Sequence[str]) -> None:
        """An X310 lists FP0 once for each daughterboard, as FP0A and FP0B, and takes FP0 for the first."""
        require(
            self.bank in listed or self.bank + "A" in listed,
            f"the radio has no GPIO bank {self.bank}: choose one of {', '.join(listed)}",
        )

    def set_up(self) -> list[Write]:
        """Takes the pins from the radio's automatic control, and has them at rest before they drive."""
        return [
            self._write("CTRL", 0),
            self._write("OUT", self._strobe(False)),
            self._write("DDR", self._mask),
        ]

    def select(self, beam: int) -> list[Write]:
        """In order: the index settles, the strobe is raised, and it falls."""
        require(beam in range(self.beams), f"{len(self.pins)} pins cannot carry beam {beam}")
        index = sum((beam >> bit & 1) << pin for bit, pin in enumerate(self.pins))
        phases = [False] if self.strobe is None else [False, True, False]
        return [self._write("OUT", index | self._strobe(active)) for active in phases]

    @property
    def _mask(self) -> int:
        return sum(1 << pin for pin in self.pins) | self._strobe(not self.active_low)

    def _strobe(self, active: bool) -> int:
        high = active != self.active_low
        return 1 << self.strobe if high and self.strobe is not None else 0

    def _write(self, attr: str, value: int) -> Write:
        return Write(self.bank, attr, value, self._mask)

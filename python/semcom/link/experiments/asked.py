"""What a user asks of a sweep. The command line imports it, so it imports nothing slow."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Asked:
    """The user's choices for a sweep. What is None has a default.

    Args:
        bursts: Groups for each scheme at each step.
        per_burst: Items in a group.
        items: The file to send, in place of the test sequence.
        fit: Other items, which give the mean item and fit the rival. By default the first half of `items`.
        rival: Its source coder: `auto`, `klt` or `none`.
        rates: The rival's, as in `16qam:1/2`.
        measure: The key of the figure that ranks the schemes.
        margins_db: Those of the rivals that adapt their rate. Each keeps its own below the SNR it is told.
        analog: Whether a linear analog code is among the rivals.
    """

    bursts: int | None = None
    per_burst: int | None = None
    items: Path | None = None
    fit: Path | None = None
    rival: str = "auto"
    rates: tuple[str, ...] = ()
    measure: str | None = None
    margins_db: tuple[float, ...] = ()
    analog: bool = False

    @property
    def shapes_rival(self) -> bool:
        """Whether a choice was made that only a rival can follow."""
        return bool(self.rates or self.margins_db or self.analog or self.rival == "klt")

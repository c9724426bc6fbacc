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
    """

    bursts: int | None = None
    per_burst: int | None = None
    items: Path | None = None
    fit: Path | None = None
    rival: str = "auto"
    rates: tuple[str, ...] = ()
    measure: str | None = None

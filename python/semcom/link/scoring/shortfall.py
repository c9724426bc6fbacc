"""What shows that a run was not observed whole."""

from dataclasses import dataclass

#: The global key of a recording whose own run was not whole, though its files are.
CUT_SHORT = "semcom:cut_short"


@dataclass(frozen=True)
class Shortfall:
    """`bursts` is how many lie outside the samples, or None if that is not known."""

    bursts: int | None
    cause: str

    def __str__(self) -> str:
        missing = "its end is missing" if self.bursts is None else f"{self.bursts:,} bursts are missing"
        return f"the run is not whole ({self.cause}, and {missing})"

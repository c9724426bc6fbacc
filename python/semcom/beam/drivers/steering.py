"""What stands between a controller and any driver."""

import math
from collections.abc import Callable, Sequence

from semcom.beam.codebook import MAX_BEAMS
from semcom.beam.patterns import BeamPatterns
from semcom.errors import require


class SteeredArray:
    """Lets no index through that the array lacks, and no power back that is not one.

    Args:
        beams: How many it has.
        set_beam: Takes an index from 0, and returns once that beam is in place.
        measure_power: Returns the linear power on that beam, or NaN. None if nothing measures it.
        codebook_id: The hash of its weights, if they are known.
    """

    def __init__(
        self,
        beams: int,
        set_beam: Callable[[int], object],
        measure_power: Callable[[], float] | None = None,
        codebook_id: str | None = None,
    ) -> None:
        require(beams in range(1, MAX_BEAMS + 1), f"an array has 1 to {MAX_BEAMS} beams, not {beams}")
        self.beams, self.codebook_id = int(beams), codebook_id
        self.measures = measure_power is not None
        self.beam: int | None = None
        self.failures = 0
        self.patterns: BeamPatterns | None = None  # where a model or a codebook tells them
        self.stopping: Callable[[], object] = lambda: False  # a sweep on slow hardware can take seconds
        self._set_beam, self._measure_power = set_beam, measure_power

    def hold(self, beam: int) -> None:
        require(beam in range(self.beams), f"there is no beam {beam}: count from 0 to {self.beams - 1}")
        if beam != self.beam:
            self._set_beam(int(beam))
            self.beam = beam

    def measure(self, beams: Sequence[int]) -> list[float]:
        return [math.nan if self.stopping() else self._probe(beam) for beam in beams]

    def _probe(self, beam: int) -> float:
        assert self._measure_power is not None
        self.hold(beam)
        power = self._measure_power()
        require(not power < 0, f"a power of {power:g} was measured: return linear power, 10 ** (dB / 10)")
        if math.isfinite(power):
            return power
        self.failures += 1
        return math.nan

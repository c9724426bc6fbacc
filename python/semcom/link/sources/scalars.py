"""Single numbers to send: a column of a table, an array, a drive or a live feed."""

from collections.abc import Callable

import numpy as np

from semcom.array_types import FloatArray
from semcom.link.model import LinkConfig
from semcom.link.sources import drives, sequence, timing
from semcom.link.sources.arrays import ArraySource
from semcom.link.sources.feeds import Feed
from semcom.link.sources.gap_feed import GapFeed
from semcom.link.sources.gap_files import read_gaps
from semcom.link.sources.source import Request, Trace

DRIVEN_M = (1.0, 256.0)  # the gaps of a drive that is scaled to another quantity


class ValueSource(ArraySource):
    """Values in the unit and the range of a table model's `config`."""

    def __init__(self, model: str, config: LinkConfig) -> None:
        super().__init__(model, (), unit=config.unit)
        self._config = config

    def open(self, name: str, request: Request) -> Trace:
        request.refuse_origin()
        if not drives.is_drive(name):
            return self._open_file(name, request)
        drive = drives.name_of(name, request.drive_length)
        if drive == drives.TEST:
            return Trace(self.test_sequence(0, request.drive_length))
        return Trace(self._drive(drive, request))

    def test_sequence(self, first: int, count: int) -> FloatArray:
        return sequence.distances_m(self._config, first, count)

    def _open_file(self, name: str, request: Request) -> Trace:
        return super().open(name, request)

    def _drive(self, drive: str, request: Request) -> FloatArray:
        gaps_m = drives.drive(drive, request.drive_length, *DRIVEN_M, request.seed)
        return np.interp(gaps_m, DRIVEN_M, (self._config.min_distance_m, self._config.max_distance_m))


class GapSource(ValueSource):
    """Gaps between vehicles, whose tables have their own column names, units and marks for no gap."""

    noun = "gap"

    @property
    def takes_sound(self) -> bool:
        return False

    def feed(self, name: str, request: Request, warn: Callable[[str], None]) -> Feed:
        return GapFeed(name, request.unit)

    def describe(self) -> str:
        return "distance"

    def _open_file(self, name: str, request: Request) -> Trace:
        if name.lower().endswith(".npy"):
            return super()._open_file(name, request)
        gaps = read_gaps(name, request.column, request.unit)
        gaps_m = timing.spread(gaps.gaps_m, gaps.rows)[: request.most]
        return Trace(gaps_m, gaps.skipped, gaps.notes, gaps.interval_s)

    def _drive(self, drive: str, request: Request) -> FloatArray:
        config = self._config
        return drives.drive(
            drive, request.drive_length, config.min_distance_m, config.max_distance_m, request.seed
        )

"""Which sample a radio is taking now, for one that does not date its samples."""

import math

GUARD_S, GUARD_SAMPLES = 0.01, 8192  # for the way to the host, and the read that a driver may hold back
LARGEST_BUFFER = 131_072  # samples, a HackRF's or an RTL-SDR's
STEADY_MATCHES = 3  # after which a stream counts as a radio's
TRUSTED_MATCHES = 12  # after which the promptest arrival is trusted
LATE_COST = 3  # matches that a late buffer takes back, so that a busy host gathers none by luck
APART_S = 0.03  # the least time between two matches
LOST_S = 2.0  # with no prompt arrival for so long, samples may have been lost
DRIFT = 200e-6  # between the two clocks, at most


class Arrivals:
    """Ties the count of samples to the host's clock, by the time at which sample 0 was taken: the origin.

    One bound is certain: no sample is older than `made_s`. It is safe however busy the host is, but makes
    each probe wait for as long as the radio took to start, and for all that it has lost since.

    The promptest arrival gives a closer origin, since buffers and a busy host only make the others later.
    But it is too late by whatever delayed that arrival, and would then name a sample of the previous beam.
    So it is trusted only after a calm stretch, in which nearly all buffers match it and none beats it.

    Args:
        sample_rate_hz: The stream's.
        made_s: A time on the host's clock from before the radio was started.
    """

    def __init__(self, sample_rate_hz: float, made_s: float) -> None:
        self._rate_hz, self._made_s = sample_rate_hz, made_s
        self._guard_s = GUARD_S + GUARD_SAMPLES / sample_rate_hz
        self._calm_gap_s = 1.5 * LARGEST_BUFFER / sample_rate_hz + self._guard_s  # between prompt arrivals
        self.from_radio = False  # set by whoever knows, or else once the stream has been steady
        self._certain_origin_s = made_s
        self._prompt_origin_s = math.inf
        self._matched_origin_s = math.inf  # as it was when the matches began
        self._matches_s: list[float] = []
        self._last_prompt_s = self._now_s = made_s
        self._count = 0

    def note(self, count: int, now_s: float) -> None:
        """`count` samples in all have come by `now_s`."""
        drift_s = DRIFT * (now_s - self._now_s)
        self._count, self._now_s = count, now_s
        origin_s, tolerance_s = now_s - count / self._rate_hz, self._guard_s / 2
        self._prompt_origin_s = min(self._prompt_origin_s + drift_s, origin_s)
        self._certain_origin_s = min(self._certain_origin_s - drift_s, origin_s)
        prompt = origin_s <= self._prompt_origin_s + tolerance_s
        beaten = origin_s < self._matched_origin_s - tolerance_s
        gap_s = now_s - self._last_prompt_s
        if beaten or (not prompt and gap_s > LOST_S):
            self._prompt_origin_s = self._matched_origin_s = origin_s
            self._matches_s, self._last_prompt_s = [now_s], now_s
        elif prompt:
            self._last_prompt_s = now_s
            if len(self._matches_s) < TRUSTED_MATCHES:
                if gap_s > self._calm_gap_s:
                    self._matches_s = [*self._matches_s[:-LATE_COST], now_s]
                elif now_s - self._matches_s[-1] >= APART_S:
                    self._matches_s.append(now_s)
        self._matched_origin_s = max(self._matched_origin_s - drift_s, self._prompt_origin_s)
        self.from_radio |= self._matched(STEADY_MATCHES)

    @property
    def simulated(self) -> bool:
        """Whether more samples have come than any radio could have taken by now.

        A stream that lags shows nothing of the kind: so does a radio's, on a host that cannot keep up.
        """
        most_s = (self._now_s - self._made_s) * (1 + DRIFT) + self._guard_s
        return not self.from_radio and self._count / self._rate_hz > most_s

    def first_after(self, time_s: float) -> int:
        """A sample taken after `time_s`. Lost samples only make it a later one."""
        origin_s = self._prompt_origin_s if self._matched(TRUSTED_MATCHES) else self._certain_origin_s
        return math.ceil((time_s - origin_s + self._guard_s) * self._rate_hz)

    def _matched(self, times: int) -> bool:
        return len(self._matches_s) >= times and self._now_s - self._matches_s[times - 1] >= APART_S

"""Where beacons and slots lie in a sender's time, in symbols.

    period:  idle | beacon, in some periods | gap | slot | idle

Any change here changes what goes over the air, and needs a new `beacon.VERSION`.
"""

from semcom.errors import require
from semcom.modem.baseband import COUNT_BITS
from semcom.modem.dsp.sequences import Golay

GOLAY = Golay((16, 1, 4, 8, 2), (1, -1, -1, 1, -1))
SYNC = GOLAY.word()
HALF = 48  # coded symbols on either side of the sync word, where a carrier error has least time to turn them
BEACON_SYMBOLS = 2 * HALF + len(SYNC)
BEACON_LEAD = 136  # from a beacon's first symbol to its slot's
BEACON_POWER, FIRST_BEACON_POWER = 0.7, 2.1  # a run's first reading hangs on its first beacon
EARLY_BEACONS = (0, 1, 2, 4)  # counts, so that a receiver soon has the clock's rate
BEACON_INTERVAL_S, MAX_BEACON_PERIODS = 1.9, 100

QUIET_SYMBOLS = 128  # before any beacon or slot, in which a receiver measures DC and the idle floor
FIRST_SLOT = 288
LAST_GUARD = 40
MAX_SLOT_SYMBOLS = 64

_MASK = (1 << 64) - 1


def period_symbols(code: int) -> int:
    """Three decimal digits and a power of ten, from 500 upwards."""
    exponent, digits = divmod(code + 400, 900)
    return int((100 + digits) * 10**exponent)


def period_code(interval_s: float, symbol_rate_hz: float) -> int:
    """Of the longest period within the interval, so that slots keep up with a live feed."""
    low_s, high_s = (period_symbols(code) / symbol_rate_hz for code in (0, 4095))
    require(
        low_s * (1 - 1e-9) <= interval_s <= high_s,
        f"the stream sends a reading every {low_s:g} to {high_s:g} s at this sample rate, "
        f"not every {interval_s:g} s: give such an interval",
    )
    symbols = int(interval_s * symbol_rate_hz * (1 + 1e-9))
    exponent = len(str(symbols)) - 3
    return int(900 * exponent + symbols // 10**exponent - 500)


def beacon_every(period: int, symbol_rate_hz: float) -> int:
    """The periods from one of our transmitter's beacons to its next."""
    return min(max(int(BEACON_INTERVAL_S * symbol_rate_hz / period + 1e-9), 1), MAX_BEACON_PERIODS)


def slot_start(sender: int, count: int, period: int, symbols: int) -> int:
    """The first symbol of a slot, from the start of period 0. SplitMix64 places it within its period."""
    z = ((sender << COUNT_BITS | count % (1 << COUNT_BITS)) + 1) * 0x9E3779B97F4A7C15 & _MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & _MASK
    return count * period + FIRST_SLOT + (z ^ z >> 31) % (period - FIRST_SLOT - symbols - LAST_GUARD)

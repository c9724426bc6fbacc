"""What a burst loses by going out lower than the transmitter's level, so that its peak does not clip."""

import math

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem import baseband
from semcom.modem.dsp import pulse
from semcom.modem.waveform import Waveform

_FAR_DOWN_DB = -120.0  # nothing clips at this gain


def back_off_db(waveform: Waveform, payload: ComplexArray) -> float:
    """For one burst's symbols at the default level: 0 dB or more."""
    level_dbfs = baseband.DEFAULT_LEVEL_DBFS
    if np.abs(payload).max() * pulse.PEAK_GAIN * 10 ** (level_dbfs / 20) <= baseband.MAX_PEAK:
        return 0.0

    def level_db(gain_db: float) -> float:
        framer = waveform.framer(level_dbfs, 0, 0.1, baseband.DEFAULT_SAMPLE_RATE_HZ)
        return 20 * math.log10(np.abs(framer.frame(payload, 0, gain_db)).max()) - gain_db

    return max(0.0, round(level_db(_FAR_DOWN_DB) - level_db(0.0), 3))

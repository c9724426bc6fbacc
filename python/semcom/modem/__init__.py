"""Waveforms for any complex payload. They know no codec.

`Framer` and `Synchroniser` are those of the burst waveform. `waveform.named` gives any waveform's.
"""

from semcom.modem.burst.framer import Framer
from semcom.modem.burst.synchroniser import Synchroniser
from semcom.modem.synchronising import Burst

__all__ = ["Burst", "Framer", "Synchroniser"]

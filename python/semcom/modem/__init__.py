"""A burst modem for any complex payload. It knows no codec. docs/burst-format.md states the format."""

from semcom.modem.framer import Framer
from semcom.modem.synchroniser import Burst, Synchroniser

__all__ = ["Burst", "Framer", "Synchroniser"]

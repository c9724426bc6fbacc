"""The signals that ask a run to stop."""

import signal

HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none
STOPS = tuple(number for number in (signal.SIGINT, signal.SIGTERM, HANG_UP) if number)

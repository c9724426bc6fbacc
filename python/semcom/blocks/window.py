"""The widgets that blocks put into a flowgraph's Qt window."""

import time
from collections.abc import Callable
from typing import Any

REDRAW_MS = 100
PAUSE, LONGEST_MS = 2, 500  # on a busy host it rests this many times as long as it drew, for the flowgraph
MARGIN = 30  # pixels, for the frames that GRC puts around its widgets


def live_label(update: Callable[[Any], None], every_ms: int) -> Any:
    """A label that is handed to `update` in Qt's thread, until the window closes.

    The window grows whenever what it holds needs more room than ever before, so a user may still shrink it.
    """
    from PyQt5 import Qt

    most = Qt.QSize(0, 0)

    def make_room() -> None:
        nonlocal most
        window = label.window()
        content = scroll.widget() if (scroll := window.findChild(Qt.QScrollArea)) else window
        if (needed := most.expandedTo(content.minimumSizeHint())) != most:
            most = needed
            window.resize(window.size().expandedTo(needed + Qt.QSize(MARGIN, MARGIN)))

    def refresh() -> None:
        began_s = time.monotonic()
        update(label)
        make_room()
        timer.start(max(every_ms, round(min(1e3 * (time.monotonic() - began_s) * PAUSE, LONGEST_MS))))

    label = Qt.QLabel()
    Qt.QTimer.singleShot(0, make_room)
    timer = Qt.QTimer(label)
    timer.timeout.connect(refresh)
    timer.start(every_ms)
    return label


def live_picture(draw: Callable[[], Any], size: tuple[int, int], every_ms: int = REDRAW_MS) -> Any:
    """Shows the Pillow images of `draw`."""
    from PyQt5 import Qt

    def redraw(label: Any) -> None:
        pixels = draw().tobytes()
        label.setPixmap(Qt.QPixmap.fromImage(Qt.QImage(pixels, *size, 3 * size[0], Qt.QImage.Format_RGB888)))

    label = live_label(redraw, every_ms)
    label.setAlignment(Qt.Qt.AlignCenter)
    label.setMinimumSize(*size)
    return label

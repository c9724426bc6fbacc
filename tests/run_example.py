"""`python run_example.py SCRIPT ARGS...` runs a Qt flowgraph until its labels are live, and closes it.

The last line printed is JSON: the flowgraph's numeric variables at that moment.
"""

import json
import math
import runpy
import sys
import threading
import time
from pathlib import Path

from PyQt5 import Qt

RUN_S, PATIENCE_S = 2.0, 60.0


def figures(window):
    return {key: value for key, value in vars(window).items() if type(value) in (int, float)}


def run_for_a_while(application):
    (window,) = (each for each in application.topLevelWidgets() if hasattr(each, "_impl"))
    began = time.monotonic()
    while (spent := time.monotonic() - began) < PATIENCE_S:
        application.processEvents()
        time.sleep(0.02)
        if spent > RUN_S and all(map(math.isfinite, figures(window).values())):
            break
    shown = figures(window)
    window.close()
    threading.excepthook = lambda _: None  # GRC's probe threads outlive the labels that they write to
    print(json.dumps(shown))


Qt.QApplication.exec_ = run_for_a_while
sys.argv = sys.argv[1:]
sys.path.insert(0, str(Path(sys.argv[0]).parent))
runpy.run_path(sys.argv[0], run_name="__main__")

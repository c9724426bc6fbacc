"""Runs a program whose `Air` has the stand-in USRPs, or the real gr-soapy blocks on the stand-in module.

    from stand_in_radios import RADIOS, stand_in_radios  # noqa: F401

    @pytest.mark.parametrize("kind", RADIOS)
    def test_it(stand_in_radios, kind):
        result, log = stand_in_radios.run(f"... Air(**{RADIOS[kind]}) ... print(json.dumps(...))", kind)

A cable joins transmitter and receiver. It gives 40 dB, a carrier offset and DC. Keywords are the `SETTINGS`
of stand_in.py, such as `snr_db=20`.
"""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import soapy_radios

PROGRAM = (sys.executable, str(Path(__file__).with_name("stand_in.py")))
_TUNING = {"freq": 915e6, "timeout_s": 20.0}  # the radios' clocks wait for a busy test machine
#: Arguments of `Air`.
RADIOS = {
    "usrp": {"to": "usrp:serial=A", "source": "usrp:serial=B", **_TUNING},
    "soapy": {"to": "soapy:driver=lime", "source": "soapy:driver=lime", **_TUNING},
}


class StandInRadios:
    def __init__(self, folder):
        self.folder = folder

    def start(self, arguments, kind, **settings):
        """Starts `SCRIPT ARGS...` or `-m MODULE ARGS...` in the folder, and gives its `Popen`."""
        environment = dict(os.environ)
        if kind == "soapy":
            (cable := self.folder / "cable").unlink(missing_ok=True)
            os.mkfifo(cable)
            environment |= soapy_radios.environment()
            settings = {"air": str(cable)} | settings
        environment["STAND_IN"] = json.dumps(settings)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*PROGRAM, *map(str, arguments)], cwd=self.folder, env=environment, **pipes)

    def finish(self, process):
        """Its output, and what the radios saw. It must end well, and break none of their rules."""
        try:
            out, err = process.communicate(timeout=280)
        finally:
            process.kill()
        assert process.returncode == 0, out + err
        log = json.loads((self.folder / "radio.json").read_text())
        assert log["breaches"] == []
        return out, log

    def run(self, code, kind, **settings):
        """The JSON in the last line that `code` prints, and what the radios saw."""
        (script := self.folder / "on_the_radios.py").write_text(textwrap.dedent(code))
        out, log = self.finish(self.start([script], kind, **settings))
        return json.loads(out.splitlines()[-1]), log


@pytest.fixture
def stand_in_radios(tmp_path):
    return StandInRadios(tmp_path)

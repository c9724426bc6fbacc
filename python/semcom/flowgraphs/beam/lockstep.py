"""`beam control` as a second process, which runs one slot for each request."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import zmq

from semcom.beam.messages.prediction import VERSION, PredictionMessage
from semcom.errors import InputError
from semcom.io import sockets


class ControlProcess:
    def __init__(self, *arguments: object) -> None:
        self._socket = zmq.Context().socket(zmq.REQ)
        address = f"tcp://127.0.0.1:{self._socket.bind_to_random_port('tcp://127.0.0.1')}"
        command = [sys.executable, "-m", "semcom", "beam", "control", "--lockstep", "--from", address]
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [*command, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=self._errors
        )

    def slot(self, time_s: float, predictions: Sequence[PredictionMessage]) -> list[dict[str, Any]]:
        """What it did for each user."""
        self._await(zmq.POLLOUT)
        head = json.dumps({"version": VERSION, "time_s": time_s}).encode()
        self._socket.send_multipart([head, *(each.encode() for each in predictions)])
        self._await(zmq.POLLIN)
        return list(json.loads(self._socket.recv())["slots"])

    def close(self) -> None:
        self._process.kill()  # it writes no file, and its array is simulated
        self._process.wait()
        self._errors.close()
        sockets.close(self._socket)

    def _await(self, event: int) -> None:
        while not self._socket.poll(sockets.POLL_MS, event):
            if self._process.poll() is not None:
                self._errors.seek(0)
                lines = self._errors.read().splitlines() or [f"status {self._process.returncode}"]
                raise InputError(f"beam control has stopped ({lines[-1].removeprefix('gr-semcom: ')})")

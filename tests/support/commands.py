"""Running `gr-semcom` from a test."""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from contextlib import contextmanager

import pytest

PROGRAM = (sys.executable, "-m", "semcom")


class Cli:
    """Runs `gr-semcom` in a folder of its own, and gives its status and all that it printed.

    A command runs in this process, which saves seconds of imports. It gets a new one if it is given a
    socket's address, if `program` is changed, or with any option of `subprocess.run`, such as `input`.
    """

    program = PROGRAM

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, **options):
        arguments = list(map(str, arguments))
        if options or self.program != PROGRAM or any("tcp://" in each for each in arguments):
            options.setdefault("env", {k: v for k, v in os.environ.items() if k != "GR_CONF_LOG_LOG_FILE"})
            command = [*self.program, *arguments]
            done = subprocess.run(
                command, cwd=self.folder, capture_output=True, text=True, timeout=280, **options
            )
        else:
            done = in_this_process(arguments, self.folder)
        if "missing or broken" in done.stderr:
            pytest.importorskip("gnuradio.gr")
        if "install the `train` extra" in done.stderr:
            pytest.importorskip("torch")
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def error(self, *arguments, **options):
        """The one line that bad input earns."""
        (line,) = self(*arguments, status=2, **options).stderr.splitlines()
        return line


def in_this_process(arguments, folder):
    from semcom.cli import main

    with (
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as err,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.chdir(folder)
        patch.setattr(sys, "path", [*sys.path])  # a driver file adds its folder
        patch.setattr(sys, "argv", ["gr-semcom", *arguments])
        with redirected("stdout", 1, out), redirected("stderr", 2, err), warnings_as_a_user_sees_them():
            try:
                status = main()
            except SystemExit as ending:
                status = ending.code
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(arguments, status or 0, out.read(), err.read())


@contextmanager
def redirected(name, descriptor, file):
    """Catches what C++ and child processes print, too."""
    stream, saved = getattr(sys, name), os.dup(descriptor)
    stream.flush()
    os.dup2(file.fileno(), descriptor)
    # Never closed, since a library that is first imported by the command may keep it for its log.
    setattr(sys, name, ours := open(descriptor, "w", buffering=1, closefd=False))  # noqa: SIM115
    try:
        yield
    finally:
        ours.flush()
        setattr(sys, name, stream)
        os.dup2(saved, descriptor)
        os.close(saved)


@contextmanager
def warnings_as_a_user_sees_them():
    """pytest would keep them off standard error."""
    with warnings.catch_warnings():
        for hidden in (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning):
            warnings.simplefilter("ignore", hidden)
        warnings.showwarning = lambda *warning: sys.stderr.write(warnings.formatwarning(*warning[:4]))
        yield

"""The package imports and writes its outputs without the modules and names that Windows lacks."""

import sys

import pytest

pytestmark = pytest.mark.slow

# Libraries choose by the platform's name, so these are hidden from this project's code alone.
WITHOUT_UNIX = """
import builtins, importlib, os, pkgutil, signal, types

def without(module, *names):
    rest = types.ModuleType(module.__name__)
    vars(rest).update({key: value for key, value in vars(module).items() if not key.startswith(names)})
    return rest

ABSENT = {"fcntl", "termios", "tty", "pty", "pwd", "grp", "resource", "syslog", "posix"}
POORER = {
    "signal": without(signal, "SIGHUP", "SIGKILL", "SIGPIPE", "SIGQUIT", "SIGUSR", "SIGALRM", "pthread_"),
    "os": without(os, "fork", "sched_", "getuid", "set_blocking", "O_NONBLOCK", "O_NOCTTY", "uname"),
}

def guarded(name, importer=None, *rest, real=builtins.__import__, **options):
    if (importer or {}).get("__name__", "").startswith(("semcom", "gnuradio.semcom")):
        if name in ABSENT:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if name in POORER:
            return POORER[name]
    return real(name, importer, *rest, **options)

builtins.__import__ = guarded
import semcom, semcom.cli

for module in pkgutil.walk_packages(semcom.__path__, "semcom."):
    if not module.name.startswith(("semcom.__main__", "semcom.torch")):
        importlib.import_module(module.name)
semcom.cli.main()
"""


def test_every_module_imports_and_a_recording_is_written_and_replayed(cli):
    ordinary, cli.program = cli.program, (sys.executable, "-c", WITHOUT_UNIX)
    cli("link", "transmit", "drive:test", "--total", 5, "--to", "sent.sigmf-meta")
    cli.program = ordinary
    cli("link", "receive", "sent.sigmf-meta", "-o", "rows.csv")
    assert len((cli.folder / "rows.csv").read_text().splitlines()) == 1 + 5

"""`Air` as a guest in someone else's process."""

import gc
import os
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from semcom.air import Air
from semcom.air.call import Call
from semcom.errors import InputError
from semcom.recording import open_recording

LONG = np.ones(2_000_000, np.complex64)


def during_a_call(monkeypatch, action):
    """Does it once, in the flowgraph's thread, when the call's first samples arrive."""
    hear = Call.hear

    def once(call, samples):
        monkeypatch.setattr(Call, "hear", hear)
        action()
        hear(call, samples)

    monkeypatch.setattr(Call, "hear", once)


def test_it_leaves_signals_and_the_collector_alone():
    def state():
        handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
        return handlers, gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()

    before = state()
    with Air() as air:
        air.send([1.0])
        assert state() == before


def test_threads_take_turns():
    air = Air()
    with ThreadPoolExecutor(4) as pool:
        got = list(pool.map(lambda size: air.send(np.full(size, float(size))), range(1, 40)))
        pool.submit(air.close).result()
    assert all(np.allclose(y, len(y), rtol=0.02) for y in got) and air.summary()["calls"] == 39
    with pytest.raises(InputError, match="closed"):
        air.send([1.0])


def test_ctrl_c_interrupts_a_call_and_the_next_is_right(monkeypatch, tmp_path):
    x = np.arange(3000.0)
    with Air(snr_db=20, record=tmp_path / "run") as air:
        during_a_call(monkeypatch, lambda: os.kill(os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            air.send(LONG)
        y = air.send(x)
    assert air.last.reached and air.summary()["calls"] == 1
    assert open_recording(tmp_path / "run.sigmf-meta").samples < len(LONG)
    with Air(replay=tmp_path / "run.sigmf-meta") as air:
        assert np.array_equal(air.send(x), y)


def test_closing_ends_another_threads_call(monkeypatch):
    air = Air()
    during_a_call(monkeypatch, (closer := threading.Thread(target=air.close)).start)
    with pytest.raises(InputError, match="closed during the call"):
        air.send(LONG)
    closer.join()


def test_a_blocks_error_reaches_the_caller(monkeypatch):
    during_a_call(monkeypatch, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError), Air() as air:
        air.send([1.0])


def test_one_that_is_dropped_closes(tmp_path):
    air = Air(record=tmp_path / "run")
    air.send([1.0])
    alive = weakref.ref(air)
    del air
    assert alive() is None and not open_recording(tmp_path / "run.sigmf-meta").warnings


@pytest.mark.slow
def test_one_that_is_left_open_closes_at_exit_and_a_fork_is_refused(tmp_path):
    program = """if True:
        import os
        from semcom.air import Air
        air = Air(record="run.sigmf-meta")
        air.send([1.0])
        if not os.fork():
            try:
                air.send([1.0])
            except ValueError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and "another process" in done.stdout
    assert not open_recording(tmp_path / "run.sigmf-meta").warnings

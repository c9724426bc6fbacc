import os
import signal
import socket
import subprocess
import sys
import time

import pytest

import toy_street as toy
from semcom import parallel
from semcom.datasets import DatasetWriter, pack, write_dataset
from semcom.errors import InputError, require
from semcom.parallel import Pool
from waiting import wait_until

ENDLESS = """
import os, pathlib, sys, time
from semcom.parallel import Pool
def job(n, folder):
    (folder / f"{os.getpid()}.pid").touch()
    time.sleep(600)
try:
    with Pool(sys.argv[1] or None, 2, shared=(pathlib.Path.cwd(),)) as pool:
        list(pool.map(job, range(9)))
except KeyboardInterrupt:
    sys.exit(130)
"""


def running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_results_come_as_they_complete(tmp_path):
    def job(name, folder):
        while name == "slow" and not (folder / "go").exists():
            time.sleep(0.01)
        return name.upper()

    with Pool(workers=2, shared=(tmp_path,)) as pool:
        results = pool.map(job, ["slow", "quick"])
        assert next(results) == (1, "QUICK")
        (tmp_path / "go").touch()
        assert list(results) == [(0, "SLOW")]
        assert list(pool.map(job, ["again"])) == [(0, "AGAIN")]


def test_a_jobs_error_and_a_crash_reach_the_caller():
    with Pool(workers=1) as pool:
        with pytest.raises(InputError, match="mend it"):
            list(pool.map(lambda job: require(job, "mend it"), [True, False]))
        with pytest.raises(ChildProcessError, match="crashed"):
            list(pool.map(os._exit, [1]))


def interrupted(tmp_path, address, stop):
    """Stops a program once two workers are busy. Gives its status, its errors and the workers' ids."""
    command = [sys.executable, "-c", ENDLESS, address]
    process = subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    try:
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
        stop(process.pid)
        errors = process.communicate(timeout=20)[1]
        return process.returncode, errors, [path.stem for path in tmp_path.glob("*.pid")]
    finally:
        process.kill()


def test_ctrl_c_ends_the_workers_quietly(tmp_path):
    status, errors, workers = interrupted(tmp_path, "", lambda pid: os.killpg(pid, signal.SIGINT))
    assert (status, errors) == (130, "")
    assert not any(map(running, workers))


def test_workers_do_not_outlive_a_killed_parent(tmp_path):
    _, _, workers = interrupted(tmp_path, "", lambda pid: os.kill(pid, signal.SIGKILL))
    wait_until(lambda: not any(map(running, workers)))


@pytest.mark.slow
def test_ctrl_c_leaves_a_cluster_running(tmp_path, cluster):
    status, errors, workers = interrupted(tmp_path, cluster[0], lambda pid: os.killpg(pid, signal.SIGINT))
    assert (status, errors) == (130, "")
    assert all(map(running, workers))


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_makes_the_same_dataset(tmp_path, cluster):
    address, (scheduler, victim, survivor) = cluster

    def job(index, frames):
        time.sleep(0.1)
        return os.getpid(), pack(toy.episode(index, frames))

    writer, makers = DatasetWriter(tmp_path / "cluster", toy.description(16)), []
    with Pool(address, shared=(3,)) as pool:
        for index, (pid, data) in pool.map(job, range(16)):
            writer.put(index, data)
            makers.append(pid)
            if len(set(makers)) == 2:
                victim.kill()
        assert victim.wait(10) == -signal.SIGKILL and makers[-1] == survivor.pid
        assert list(pool.map(lambda job, _: job, [(len, "plain data")])) == [(0, (len, "plain data"))]
        with pytest.raises(InputError, match="mend it"):
            list(pool.map(lambda job, _: require(job, "mend it"), [False]))
        with pytest.raises(FileNotFoundError):
            list(pool.map(lambda job, _: job.read_text(), [tmp_path / "absent"]))
        with pytest.raises(ConnectionError, match="lost the Dask scheduler"):
            for _ in pool.map(job, range(99)):
                scheduler.kill()
    write_dataset(tmp_path / "local", toy.description(16), (toy.episode(index, 3) for index in range(16)))
    for path in (tmp_path / "local").rglob("*.*"):
        assert (tmp_path / "cluster" / path.relative_to(tmp_path / "local")).read_bytes() == path.read_bytes()


@pytest.mark.slow
def test_a_cluster_retrains_the_model_that_this_process_trains(tmp_path, cluster):
    pytest.importorskip("torch")
    from semcom_train.link import catalogue

    job = catalogue.jobs(tmp_path / "there", steps=3)[1]
    with Pool(cluster[0]) as pool:
        catalogue.store(job, dict(pool.map(catalogue.make_files, [job]))[0])
    here = catalogue.make(catalogue.jobs(tmp_path / "here", steps=3)[1])
    assert {path.name: path.read_bytes() for path in job.out.iterdir()} == {
        path.name: path.read_bytes() for path in here.iterdir()
    }


def test_an_address_with_no_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match=address):
            Pool(address)

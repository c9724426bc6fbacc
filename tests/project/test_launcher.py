"""The launcher's decisions, with stand-ins for the installers. CI runs it with the real ones."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

LAUNCHER = Path(__file__).resolve().parents[2] / "gr-semcom"
TOOLS = "bash env cat cksum cp dirname flock grep ls mkdir readlink rm sed sleep sort touch xargs"

# One script plays every program, by the name that it is called with.
STAND_IN = r"""#!/bin/bash
note() { echo "$*" >>"$STATE/calls"; echo "noise of $1"; cat >/dev/null; }
populate() { mkdir -p "$1/bin"; cp "$0" "$1/bin/python"; cp "$0" "$1/bin/gr-semcom"; }
case "${0##*/} $*" in
    "gr-semcom "*) printf '%s|' "$PWD" "$@"; cat; exit "${STATUS:-0}" ;;
    "sudo "*) "$@" ;;
    "apt-get "*) note apt "$@"; touch "$STATE/gnuradio" ;;
    "micromamba "*) note conda "$@"; [[ $1 == install ]] || { populate "$5"; mkdir "$5/conda-meta"; } ;;
    *"import gr;"*) [[ -e $STATE/gnuradio ]] ;;
    *"import numpy"*) echo 'numpy==1.*' ;;
    "python "*'distribution("torch")'*) [[ -e $STATE/torch ]] ;;
    "python3 "*'distribution("torch")'*) [[ ${OWN_TORCH:-} ]] && echo "$OWN_TORCH" ;;
    *'"platlib"'*) mkdir -p "$STATE/site" && echo "$STATE/site" ;;
    *" -m pip index "*) echo "Available versions: ${TORCHES:-2.13.0}" ;;
    "dnf "*) note dnf "$@" ;;
    "uhd_images_downloader "*) note images "$@"; exit "${DOWNLOAD:-0}" ;;
    *".radio.packages "*) echo "$3" >>"$STATE/radios"; printf "${STEPS:-}" ;;
    *"llvm.find()"*) [[ ! ${NO_LLVM:-} ]] ;;
    *" -m venv "*) note venv; populate "$4" ;;
    *" -m pip "*) note pip "$@"; eval "${IN_PIP:-}" ;;
    *" -m semcom.cli.warm_up "*) note warm "${@:3}"; mkdir -p "$NUMBA_CACHE_DIR" ;;
    *" -m pytest"*) echo "$PWD ${*:2}" ;;
esac
"""


class Machine:
    def __init__(self, folder):
        self.folder, self.root, self.bin = folder, folder / "a checkout", folder / "bin"
        self.bin.mkdir()
        for tool in TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))
        for name in ("system-python", "apt-get", "sudo", "micromamba", "dnf", "uhd_images_downloader"):
            (self.bin / name).write_text(STAND_IN)
            (self.bin / name).chmod(0o755)
        (folder / "gnuradio").touch()
        (folder / "torch").touch()
        self.write("gr-semcom", LAUNCHER.read_text().replace("/usr/bin/python3", "system-python"))
        (self.root / "gr-semcom").chmod(0o755)
        self.write("pyproject.toml", "")
        for name in ("jit.py", "modem/waveform.py", "modem/burst/layout.py", "plain.py"):
            self.write(f"python/semcom/{name}", "")
        self.write("python/semcom/fast.py", "from semcom.jit import kernel")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def __call__(self, *arguments, status=0, stdin="", **variables):
        environment = {"PATH": str(self.bin), "STATE": str(self.folder), **variables}
        command = [self.root / "gr-semcom", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=environment, input=stdin, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == status, done.stderr
        return done

    def calls(self):
        """What was installed since the last look."""
        path = self.folder / "calls"
        self.lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return [line.split()[0] for line in self.lines]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def ready(machine):
    machine("doctor")
    machine.calls()
    return machine


def test_the_first_run_sets_up_and_leaves_the_command_its_streams_and_folder(machine):
    done = machine("link", "two words", "*", stdin="typed", status=3, STATUS="3")
    assert done.stdout == f"{machine.folder}|link|two words|*|typed"
    assert machine.calls() == ["venv", "pip", "warm"]
    assert machine.lines[1].endswith(f"--editable {machine.root} numpy==1.*")
    assert (machine("link", "simulate").stderr, machine.calls()) == ("", [])


def test_a_command_compiles_only_the_half_that_it_needs(machine):
    for command in ("models", "link simulate --help", "link simulate", "demo", "segment run"):
        machine(*command.split())
    machine.calls()
    assert machine.lines[2:] == ["warm link", "warm beam"]


def test_without_gnuradio_conda_comes_before_the_distribution(machine):
    (machine.folder / "gnuradio").unlink()
    machine("doctor")
    assert machine.calls() == ["conda", "pip", "warm"]
    (machine.bin / "micromamba").unlink()
    machine("doctor", SEMCOM_ENV="other")
    assert machine.calls() == ["apt", "apt", "venv", "pip", "warm"]
    assert (machine.folder / "other/prefix/bin/python").exists()


def test_a_forced_route_replaces_the_other_and_then_stays(ready):
    ready("doctor", SEMCOM_GNURADIO="conda")
    ready("doctor")
    assert ready.calls() == ["conda", "pip", "warm"]


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("link train --out x", True),
        ("link finetune x", True),
        ("link train-picture x -o y", True),
        ("segment train x --out y", True),
        ("segment run x", False),
        ("beam select x", True),
        ("beam reproduce x --retrain", True),
        ("beam reproduce x", False),
        ("link reproduce --out x --retrain", True),
        ("test -k x", True),
        ("link reproduce", False),
        ("link train --help", False),
        ("link simulate train", False),
        ("demo", False),
    ],
)
def test_torch_arrives_once_and_only_when_needed(ready, command, needed):
    ready(*command.split())
    ready(*command.split())
    assert ready.calls() == ["pip"] * needed
    assert all("[train" in line and "torch" not in line.split()[-1] for line in ready.lines)


@pytest.mark.parametrize(
    ("variables", "gpu", "installed", "size"),
    [
        ({"TORCHES": "2.13.0+cpu, 2.13.0"}, False, "torch==2.13.0+cpu", "200 MB"),
        ({"TORCHES": "2.13.0+cpu, 2.13.0"}, True, "torch==2.13.0", "3 GB"),
        ({"SEMCOM_GNURADIO": "conda"}, False, "pytorch-cpu>=2.8", "300 MB"),
        ({}, False, "torch==2.13.0", "3 GB"),
        ({"SEMCOM_TORCH": "torch==2.9.1"}, False, "torch==2.9.1", "3 GB"),
    ],
)
def test_a_missing_torch_suits_the_machine_and_says_its_size_first(machine, variables, gpu, installed, size):
    (machine.folder / "torch").unlink()
    if gpu:
        (machine.bin / "nvidia-smi").symlink_to(machine.bin / "sudo")
    said = machine("link", "train", **variables).stderr
    machine.calls()
    assert machine.lines[1].endswith(f" {installed}") and "--quiet" not in machine.lines[1]
    assert ("gnuradio=3.10" in machine.lines[1]) == machine.lines[1].startswith(
        "conda"
    )  # or it may be removed
    assert size in said.split("noise of")[1]  # after the environment is made, and before the next installer


@pytest.mark.parametrize(("installer", "calls"), [("pip", ["pip"]), ("conda", ["pip", "pip"])])
def test_the_torch_of_the_python_on_the_path_is_linked_unless_it_is_condas(ready, installer, calls):
    (ready.folder / "torch").unlink()
    (ready.bin / "python3").symlink_to(ready.bin / "sudo")
    theirs, ours = ready.folder / "theirs", ready.folder / "site"
    files = ["torch/__init__.py", "nvidia/cublas.so", "torch-2.9.1.dist-info/INSTALLER", "numpy/__init__.py"]
    for name in files:
        (theirs / name).parent.mkdir(parents=True)
        (theirs / name).write_text(installer)
    ready("link", "train", OWN_TORCH=str(theirs))
    assert ready.calls() == calls
    linked = [name for name in files if (ours / name).exists() and (ours / name).samefile(theirs / name)]
    assert linked == (files[:3] if installer == "pip" else [])


@pytest.mark.parametrize(
    ("command", "extras"),
    [("segment train x --teacher -o y", "[train,teacher]"), ("segment run x.MP4 -o y", "[video]")],
)
def test_a_teacher_and_a_video_bring_their_extras(ready, command, extras):
    ready(*command.split())
    assert ready.calls() == ["pip"]
    assert extras in ready.lines[0]


@pytest.mark.parametrize(("no_llvm", "installed"), [("", ["pip"]), ("1", ["pip", "apt", "apt"])])
def test_the_simulator_arrives_once_with_an_llvm_if_there_is_none(ready, no_llvm, installed):
    for command in ("dataset info x", "dataset generate x", "dataset generate y"):
        ready(*command.split(), NO_LLVM=no_llvm)
    assert ready.calls() == installed
    assert "[street]" in ready.lines[0] and ready.lines[-1].endswith("libllvm19") == bool(no_llvm)


@pytest.mark.parametrize(
    ("route", "steps", "calls"),
    [
        ("system", "apt one two", ["apt", "apt"]),
        ("system", "dnf one two", ["dnf"]),
        ("conda", "conda one two", ["conda"]),
        ("system", "conda one two", []),  # a venv over the user's own conda environment, which is left alone
        ("system", "", []),
    ],
)
def test_a_named_radios_driver_is_installed_and_the_command_keeps_its_streams(machine, route, steps, calls):
    machine("doctor", SEMCOM_GNURADIO=route)
    machine.calls()
    done = machine("link", "transmit", "--to=soapy:driver=x, serial=1", stdin="typed", STEPS=steps)
    assert done.stdout.endswith("|--to=soapy:driver=x, serial=1|typed") and machine.calls() == calls
    assert not calls or machine.lines[-1].endswith(" one two")
    assert set((machine.folder / "radios").read_text().splitlines()) == {"soapy:driver=x, serial=1"}


@pytest.mark.parametrize("download", ["0", "1"])
def test_uhds_images_are_tried_once_and_the_command_runs_without_them(ready, download):
    for _ in range(2):
        done = ready("link", "receive", "usrp:serial=1", STEPS="apt uhd-host\nimages", DOWNLOAD=download)
        assert done.stdout.endswith("|usrp:serial=1|")
    assert ready.calls() == ["apt", "apt", "images"] and ready.lines[-1] == "images --types b2xx"


@pytest.mark.parametrize("command", ["link receive usrp:serial=1 --help", "link receive my-usrp:1", "demo"])
def test_no_driver_is_looked_for_unless_a_radio_is_to_be_opened(ready, command):
    ready(*command.split(), STEPS="apt one")
    assert not ready.calls() and not (ready.folder / "radios").exists()


@pytest.mark.parametrize(
    ("name", "redone"),
    [
        ("pyproject.toml", ["pip", "warm"]),
        ("python/semcom/fast.py", ["warm"]),
        ("python/semcom/modem/burst/layout.py", ["warm"]),
        ("python/semcom/plain.py", []),
    ],
)
def test_a_change_redoes_what_depends_on_it(ready, name, redone):
    (stale := ready.root / ".env/numba/stale").touch()
    ready.write(name, (ready.root / name).read_text() + "\n# changed")
    ready("doctor")
    assert (ready.calls(), stale.exists()) == (redone, not redone)


def test_a_killed_install_starts_afresh_and_a_failed_one_loses_nothing(ready):
    assert "pip failed" in ready("test", status=2, IN_PIP="exit 1").stderr
    ready("doctor")
    assert ready.calls() == ["pip"]
    ready("test", status=-9, IN_PIP="kill -9 $PPID")
    ready("doctor")
    assert ready.calls() == ["pip", "venv", "pip", "warm"]


def test_two_runs_at_once_set_up_once(machine):
    """The first is held in pip until the other says that it waits."""
    machine.write("both", '"$1" a 2>>said & "$1" b 2>>said && wait $!')
    held = "until grep -q waiting said; do sleep 0.01; done"
    environment = {"PATH": str(machine.bin), "STATE": str(machine.folder), "IN_PIP": held}
    command = ["bash", machine.root / "both", machine.root / "gr-semcom"]
    subprocess.run(
        command, cwd=machine.folder, env=environment, stdin=subprocess.DEVNULL, check=True, timeout=60
    )
    assert machine.calls() == ["venv", "pip", "warm"]


def test_a_folder_that_another_run_fills_during_the_look_at_it_is_not_refused(machine):
    real, ls = shutil.which("ls"), machine.bin / "ls"
    ls.unlink()
    ls.write_text(f'#!/bin/bash\n[[ $RIVAL ]] && RIVAL= "$RIVAL" doctor >rival\nexec {real} "$@"')
    ls.chmod(0o755)
    done = machine("demo", RIVAL=str(machine.root / "gr-semcom"))
    assert "|doctor|" in (machine.folder / "rival").read_text() and done.stdout.endswith("|demo|")
    assert machine.calls() == ["venv", "pip", "warm"]


def test_a_moved_checkout_gets_a_new_environment(ready):
    ready.root = ready.root.rename(ready.folder / "moved")
    ready("doctor")
    assert ready.calls() == ["venv", "pip", "warm"]


def test_the_two_verbs(ready):
    shown = ready("test", "-n", "1").stdout  # of two -n, pytest takes the last
    assert shown.startswith(f"{ready.root} pytest -n auto ") and shown.endswith(" -n 1\n")
    shown = ready(
        "exec", "bash", "-c", 'echo "$GRC_BLOCKS_PATH"; type -p python', GRC_BLOCKS_PATH="mine"
    ).stdout
    assert shown.splitlines() == [f"{ready.root}/grc{os.pathsep}mine", f"{ready.root}/.env/prefix/bin/python"]


@pytest.mark.parametrize(
    ("verb", "variables", "cause"),
    [
        ("exec", {}, "needs a program"),
        ("demo", {"SEMCOM_GNURADIO": "pip"}, "system or conda"),
        ("demo", {"SEMCOM_EXTRAS": "gpu"}, "choose from"),
        ("demo", {"SEMCOM_ENV": "bin"}, "holds other files"),
    ],
)
def test_refusals(machine, verb, variables, cause):
    (line,) = machine(verb, status=2, **variables).stderr.splitlines()
    assert cause in line
    assert machine.calls() == []

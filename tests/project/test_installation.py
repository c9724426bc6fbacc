import os
import subprocess
import sys

import pytest

from semcom.io import shipped

pytestmark = pytest.mark.slow

GRC_CHECK = (sys.executable, "-c", "from semcom.cli import health; health.companion()")


@pytest.fixture
def newcomer(tmp_path):
    """The environment of a user whose GRC has not met the blocks."""
    (tmp_path / "state").mkdir()
    environment = {**os.environ, "GRC_HIER_PATH": str(tmp_path / "state")}
    environment.pop("GRC_BLOCKS_PATH", None)
    return environment


def test_doctor_passes_here(cli):
    report = cli.json("doctor")
    checks = {check["name"]: check for check in report["checks"]}
    assert report["ok"]
    assert checks["Loopback"]["detail"].startswith("20 gaps")
    assert checks["GNU Radio"]["detail"].startswith("3.10")
    assert checks["Flowgraph"]["status"] == "ok"


def test_doctor_fails_where_gnuradio_imports_and_no_flowgraph_starts(tmp_path, monkeypatch):
    from semcom.cli import health

    (tmp_path / "sitecustomize.py").write_text(
        "from gnuradio import gr\ngr.top_block.start = lambda *_: gr.missing_binding\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(health, "CHECKS", ())
    findings = health.examine()
    assert next(findings).status == "ok"
    finding = next(findings)
    assert (finding.name, finding.status) == ("Flowgraph", "failed") and "missing_binding" in finding.detail


@pytest.mark.parametrize(
    ("source", "complaint"),
    [("raise ImportError('no such library')", "no such library"), ("import os; os.abort()", "crashed")],
)
def test_doctor_outlives_a_broken_gnuradio(cli, tmp_path, source, complaint):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "gnuradio.py").write_text(source)
    search = os.pathsep.join(["broken", *sys.path])
    lines = cli("doctor", status=1, env={**os.environ, "PYTHONPATH": search}).stdout.splitlines()
    (place,) = [i for i, line in enumerate(lines) if line.startswith("failed  GNU Radio")]
    assert complaint in lines[place]
    assert "--system-site-packages" in lines[place + 1]
    assert any(line.startswith("ok      Models") for line in lines)


def test_install_blocks_updates_and_removes_only_its_own(cli, tmp_path, newcomer):
    def seen():
        return subprocess.run(GRC_CHECK, env=newcomer, capture_output=True).returncode == 0

    (others := tmp_path / "state" / "mine.block.yml").touch()
    folder = tmp_path / "state" / "gr-semcom"
    cli("install-blocks", env=newcomer)
    assert seen()
    (folder / next(shipped.GRC.rglob("*.block.yml")).name).write_text("an older release")
    (folder / "withdrawn.block.yml").touch()
    assert not seen()
    cli("install-blocks", env=newcomer)
    assert {path.name for path in folder.iterdir()} == {path.name for path in shipped.GRC.rglob("*.yml")}
    assert seen()
    cli("install-blocks", "--remove", env=newcomer)
    assert others.exists()
    assert not folder.exists()


@pytest.mark.parametrize("command", ["install-blocks", "link simulate drive:sweep"])
def test_commands_point_to_doctor_without_gnuradio(cli, tmp_path, newcomer, command):
    (tmp_path / "gnuradio.py").write_text("raise ImportError('no such library')")
    assert "run gr-semcom doctor" in cli.error(*command.split(), env=newcomer)

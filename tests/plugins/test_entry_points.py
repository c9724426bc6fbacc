"""What a user is told of a plug-in that is missing, installed twice or broken."""

from pathlib import Path

import pytest

MODELS = Path(__file__).parents[2] / "examples/plugin/models"
LINES = MODELS.parent / "lines.txt"
#: A group, a name in it, and a command that needs that name and the others of the example.
USES = [
    ("semcom.codecs", "text", ("link", "simulate", LINES, "--model", MODELS / "text")),
    ("semcom.waveforms", "multitone", ("link", "simulate", LINES, "--model", MODELS / "text-multitone")),
    ("semcom.beam_methods", "bearing", ("beam", "run", "--model", MODELS / "bearing", "-o", "beams.jsonl")),
]
each_kind = pytest.mark.parametrize(("group", "name", "command"), USES, ids=[name for _, name, _ in USES])


@pytest.fixture
def register(add_site, tmp_path):
    """Installs a package with these entry points, and the example's codec unless they replace it."""

    def register(group, points):
        (info := tmp_path / "site/other-1.0.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: other\nVersion: 1.0\n")
        (info.parent / "unfinished.py").write_text("class Thing(\n")
        groups = {"semcom.codecs": "text = semcom_example.text:TextCodec"} | {group: points}
        (info / "entry_points.txt").write_text("".join(f"[{key}]\n{each}\n" for key, each in groups.items()))
        add_site(MODELS.parent)  # the example's code, without its entry points
        add_site(info.parent)

    return register


@each_kind
def test_a_missing_one_is_named_beside_those_that_are_there(cli, register, group, name, command):
    register(group, "another = json:loads")
    line = cli.error(*command)
    assert f"{name!r} is not installed" in line and "another" in line


@each_kind
def test_two_of_one_name_are_both_named(cli, installed, register, group, name, command):
    register(group, f"{name} = json:loads")
    line = cli.error(*command)
    assert "json:loads" in line and "semcom_example" in line and "uninstall" in line


@each_kind
@pytest.mark.parametrize("target", ["no_such_module:Thing", "json:NoSuchThing", "unfinished:Thing"])
def test_one_that_does_not_load_is_named_with_its_cause(cli, register, group, name, command, target):
    register(group, f"{name} = {target}")
    assert f"{name!r} cannot be loaded from {target}" in cli.error(*command)


def test_a_broken_one_harms_no_other_model(cli, register):
    register("semcom.codecs", "text = no_such_module:Thing")
    assert cli.json("link", "simulate", "drive:test", "--total", 3, "--snr", 30)["received"] == 3

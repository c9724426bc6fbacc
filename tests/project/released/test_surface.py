"""Every command, block and Python name that a release offered is still there, and is called as it was.

One may go, or change, only if CHANGELOG.md names it in backticks.
"""

import inspect
import re
from pathlib import Path

import pytest
import yaml

import surface

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
WORD = r"[\w-]+"


@pytest.fixture(params=sorted(HERE.glob("*/surface.yml")), ids=lambda path: path.parent.name)
def released(request):
    return yaml.safe_load(request.param.read_text())


@pytest.fixture
def changelog():
    path = ROOT / "CHANGELOG.md"
    return path.read_text(encoding="utf-8") if path.exists() else ""


def unannounced(breaks, changelog):
    """A break goes by its last word: the command, flag, choice, parameter, port, name or argument."""
    announced = re.findall(WORD, " ".join(re.findall(r"`(.*?)`", changelog)))
    return [each for each in breaks if re.findall(WORD, each)[-1] not in announced]


def missing(then, now):
    gone = [name for name in then if name not in now]
    return gone + [
        f"{name} {word}" for name in now for word in then.get(name, "").split() if word not in now[name]
    ]


def changed_arguments(thing, arguments):
    """Those for which a call that `arguments` allowed would now fail, or go to another argument."""
    parameters = inspect.signature(thing).parameters
    by_place, _, by_name = (part.split() for part in arguments.partition("*"))
    places = [name for name, each in parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    takes_any_keyword = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    changed = []
    for place, word in enumerate(by_place):
        if places[place : place + 1] != [word.rstrip("=")]:
            changed.append(word.rstrip("="))
    for word in by_name:
        if word.rstrip("=") not in parameters and not takes_any_keyword:
            changed.append(word.rstrip("="))
    for word in surface.arguments(thing).split():
        needed = word != "*" and not word.endswith("=")
        if needed and word not in by_place + by_name:
            changed.append(word)
    return changed


def test_commands_keep_their_flags_and_choices(released, changelog):
    assert unannounced(missing(released["commands"], surface.commands()), changelog) == []


def test_blocks_keep_their_parameters_and_ports(released, changelog):
    assert unannounced(missing(released["blocks"], surface.blocks(ROOT)), changelog) == []


def test_python_names_keep_their_members_and_arguments(released, changelog):
    pytest.importorskip("torch")
    breaks = []
    for name, arguments in released["python"].items():
        try:
            thing = surface.resolve(name)
            if arguments is not None:
                breaks += [f"{name} {each}" for each in changed_arguments(thing, arguments)]
        except (ImportError, AttributeError, TypeError):  # it is gone, or no longer a function
            breaks.append(name)
    assert unannounced(breaks, changelog) == []


@pytest.mark.parametrize(
    ("changed", "names"),
    [
        (lambda a=0, b=1, c=2, d=3: None, set()),
        (lambda b, a=1, *, c=2: None, {"a", "b"}),
        (lambda a, b, *, c=2: None, {"b"}),
        (lambda a, *, b=1, c=2: None, {"b"}),
        (lambda a, b=1: None, {"c"}),
        (lambda a, b=1, *, c=2, d: None, {"d"}),
    ],
    ids=["only widened", "swapped", "now needed", "now by keyword", "dropped", "new and needed"],
)
def test_a_changed_call_is_noticed(changed, names):
    was = surface.arguments(lambda a, b=1, *, c=2: None)
    assert set(changed_arguments(changed, was)) == names


def test_only_a_name_in_backticks_is_announced():
    breaks = missing({"kept": "--a --b --b-c", "gone": ""}, {"kept": ["--a", "--c"]})
    assert breaks == ["gone", "kept --b", "kept --b-c"]
    assert unannounced(breaks, "`kept --b` is gone.") == ["gone", "kept --b-c"]

"""Settings as TOML: a table for each part of the street, holding only what differs from the default."""

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from semcom.errors import InputError, require
from semcom_street.settings import DFT, Settings

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 1 << 16


def read_settings(path: str | Path) -> Settings:
    """The default `Settings`, changed by a TOML file.

    Args:
        path: A file of up to 64 KiB, with only the settings that differ from the default. A codebook's path
            in it is taken from the file's folder.

    >>> read_settings("captures/street.toml").episodes  # doctest: +SKIP
    """
    path = Path(path).expanduser()
    require(path.is_file(), f"there is no settings file {path}: `dataset generate --print-config` writes one")
    require(
        path.stat().st_size <= MAX_BYTES, f"{path} is over the limit of {MAX_BYTES >> 10} KiB for settings"
    )
    try:
        settings = _parsed(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8 ({error}): compare it with --print-config") from error
    codebook = settings.array.codebook
    codebook = DFT if codebook.casefold() == DFT else str(path.parent / Path(codebook).expanduser())
    return replace(settings, array=replace(settings.array, codebook=codebook))


def to_toml(settings: Settings) -> str:
    tables = []
    for table, values in asdict(settings).items():
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items()]
        tables.append(f"[{table}]\n" + "".join(lines))
    return "\n".join(tables)


def _parsed(document: dict[str, Any]) -> Settings:
    tables = vars(Settings()).copy()
    for name, values in _known(document, tables, "table").items():
        require(isinstance(values, dict), f"{name} is a table: write [{name}] above its settings")
        defaults = vars(tables[name])
        given = _known(values, defaults, f"setting in [{name}]")
        tables[name] = replace(
            tables[name],
            **{key: _of_same_type(defaults[key], value, f"{name}.{key}") for key, value in given.items()},
        )
    return Settings(**tables)


def _known(given: dict[str, Any], names: Iterable[str], what: str) -> dict[str, Any]:
    known: dict[str, Any] = {}
    for spelling, value in given.items():
        name = spelling.strip().casefold().replace("-", "_")
        choices = get_close_matches(name, list(names), 1, 0.7) or names
        require(name in names, f"{spelling!r} is no {what}: try {', '.join(choices)}")
        require(name not in known, f"{spelling!r} is given twice: remove one")
        known[name] = value
    return known


def _of_same_type(default: float | str, value: Any, name: str) -> float | str:
    if isinstance(default, bool):
        require(isinstance(value, bool), f"{name} is {value!r}: give true or false, without quotes")
        return bool(value)
    if isinstance(default, str):
        require(isinstance(value, str), f"{name} is {value!r}: give text in quotes")
        return str(value)
    require(type(value) in (int, float), f"{name} is {value!r}: give a number, without quotes or unit")
    require(abs(value) < 1e15, f"{name} is out of range: give a value near {default:g}")
    require(isinstance(default, float) or value == int(value), f"{name} is {value}: give a whole number")
    return type(default)(value)

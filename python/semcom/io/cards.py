"""Model folders: finding one by name or path, and its `card.json`."""

import json
import os
from pathlib import Path
from typing import Any

from semcom.errors import InputError, require
from semcom.io import shipped

FORMAT_VERSION = 1
CARD = "card.json"
MAX_CARD_BYTES = 1 << 20


def shipped_names() -> list[str]:
    return sorted(card.parent.name for card in shipped.MODELS.glob(f"*/{CARD}"))


def split_settings(model: str | Path) -> tuple[str | Path, dict[str, str]]:
    """A model's name or folder, and the settings that follow it, as in `picture:size=768x512,rate=0.5`."""
    name, _, rest = str(model).rpartition(":")
    pairs = [each.partition("=") for each in rest.split(",")]
    if (
        not (name and all(key.strip().isidentifier() and sign for key, sign, _ in pairs))
        or Path(model).exists()
    ):
        return model, {}
    return name, {key.strip().lower(): value.strip() for key, _, value in pairs}


def locate(model: str | Path) -> Path:
    """The folder of a shipped name or a path. A shipped name wins: write `./name` for one's own."""
    model, _ = split_settings(model)
    if isinstance(model, str) and model.lower() in shipped_names():
        return shipped.MODELS / model.lower()
    path = Path(model).expanduser()
    folder = path.parent if path.name == CARD else path
    require(
        (folder / CARD).is_file(),
        f"no model {str(model)!r}: give a folder that holds {CARD}, or one of {', '.join(shipped_names())}",
    )
    return folder


def member(folder: Path, name: str, max_bytes: int) -> Path:
    """A file of a model folder, there and of a sane size. Only an installer may link it from elsewhere."""
    path = folder / name
    require(path.is_file(), f"{path} is missing: copy the whole model folder")
    require(
        path.resolve().parent == folder.resolve() or folder.parent == shipped.MODELS,
        f"{path} is a link out of its model folder: put the file itself there",
    )
    require(path.stat().st_size <= max_bytes, f"{path} is over the limit of {max_bytes >> 20} MiB")
    return path


def read(folder: Path) -> dict[str, Any]:
    """The card of a model folder, unless it is damaged or of a newer format."""
    return read_versioned(member(folder, CARD, MAX_CARD_BYTES), FORMAT_VERSION, "export the model again")


def read_versioned(path: Path, newest: int, mend: str) -> dict[str, Any]:
    """A JSON object whose `format_version` is `newest` at most."""
    try:
        stored = json.loads(path.read_bytes())
        version = int(stored["format_version"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error!r}): {mend}") from error
    require(
        version <= newest,
        f"{path} has format version {version} and this release reads {newest}: upgrade gr-semcom",
    )
    return dict(stored)


def write(folder: Path, kind: str, **fields: Any) -> None:
    card = {"format_version": FORMAT_VERSION, "kind": kind, **fields}
    (folder / CARD).write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")


def check_destination(out: Path, overwrite: bool) -> None:
    """Refuses a place for a new model if writing there would lose anything unasked."""
    if out.is_dir() and not any(out.iterdir()):
        return
    require(
        not out.exists() or (out / CARD).is_file(),
        f"{out} exists and is not a model folder: name a new folder for the model",
    )
    require(
        overwrite or not os.path.lexists(out),
        f"{out} exists: choose another name, or pass --force to replace it (in Python, overwrite=True)",
    )

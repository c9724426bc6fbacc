"""Files that describe their samples in a header of their own. Each is read as the equivalent SigMF."""

from pathlib import Path
from types import ModuleType
from typing import Any

from semcom.recording.headers import file_meta, foreign, npy, sdriq, wav

LEAD_BYTES = 4096  # enough to know each by


def kind_of(path: Path) -> ModuleType | None:
    """None for a file of bare samples. Its first bytes decide, and another known format is refused."""
    with path.open("rb") as file:
        lead = file.read(LEAD_BYTES)
    kind = next((kind for kind in (wav, npy, file_meta, sdriq) if kind.claims(path, lead)), None)
    if kind is None:
        foreign.refuse(path, lead)
    return kind


def read(path: Path) -> dict[str, Any] | None:
    kind = kind_of(path)
    return kind.read(path) if kind else None

"""The journal, which keeps the metadata of an unfinished recording: one JSON line for each addition.

Rewriting the metadata at each burst would take quadratic time, and cannot be done once the disk is full.
"""

from pathlib import Path
from typing import Any

from semcom.recording import fields, metadata
from semcom.recording.annotation import Annotation

SUFFIX = ".sigmf-journal"
UNFINISHED = "semcom:unfinished"  # the global key that says that the journal counts


def line(section: str, item_json: str) -> bytes:
    return f'{{"{section}":{item_json}}}\n'.encode()


def recover(path: Path, document: dict[str, Any]) -> None:
    """Adds to `document` what the journal holds, up to its first broken line."""
    if not (document["global"].get(UNFINISHED) and path.is_file()):
        return
    metadata.require_size(path.stat().st_size)
    lists = {
        section: fields.objects(document, section, Annotation) for section in ("captures", "annotations")
    }
    document.update(lists)
    with path.open("rb") as lines:
        for text in lines:
            try:
                ((section, item),) = metadata.decode_line(text.decode()).items()
                if section == "global":
                    document["global"].update(item)
                else:
                    lists[section].append(item)
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                break

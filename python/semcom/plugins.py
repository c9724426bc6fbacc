"""Finds codecs, waveforms and beam methods through Python entry points. docs/plugins.md shows how to add one.

A model's card names each by a word, and so holds no code. This package's own are registered in its
pyproject.toml, in the same way as anyone else's.
"""

from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any

from semcom.errors import InputError


@dataclass(frozen=True)
class Registry:
    """One group of entry points.

    Args:
        group: Its name in a package's `[project.entry-points]`.
        noun: What messages call one of its members.
    """

    group: str
    noun: str

    def names(self) -> list[str]:
        """Of all that are installed, in alphabetical order."""
        return sorted({point.name for point in _entry_points(self.group)})

    def load(self, name: str) -> Any:
        """Imports the object that is registered under this name."""
        points = {point.value: point for point in _entry_points(self.group) if point.name == name}
        if not points:
            raise InputError(
                f"the {self.noun} {name!r} is not installed: install the package that provides it, or "
                f"upgrade gr-semcom. These are installed: {', '.join(self.names()) or 'none'}"
            )
        if len(points) > 1:
            raise InputError(
                f"the {self.noun} {name!r} is provided by {' and by '.join(points)}: uninstall one of them"
            )
        (point,) = points.values()
        try:
            return point.load()
        except Exception as error:  # importing another package's module may raise anything
            raise InputError(
                f"the {self.noun} {name!r} cannot be loaded from {point.value} ({error!r}): "
                "install its package again"
            ) from error


@cache
def _entry_points(group: str) -> tuple[metadata.EntryPoint, ...]:
    """Each look reads the metadata of every installed package, so there is one for each process."""
    return tuple(metadata.entry_points(group=group))


CODECS = Registry("semcom.codecs", "codec")
WAVEFORMS = Registry("semcom.waveforms", "waveform")
BEAM_METHODS = Registry("semcom.beam_methods", "beam method")

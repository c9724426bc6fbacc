"""A user's own driver: a file with `set_beam(index)`, and perhaps `measure_power()`, `beams`, `close()`."""

import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from semcom.errors import InputError, require


def is_driver(name: str) -> bool:
    return name.lower().endswith(".py") or ".py:" in name.lower()


def split_name(name: str) -> tuple[str, str]:
    """The file, and the class or function after its colon, which may be empty."""
    if name.lower().endswith(".py"):
        return name, ""
    file, _, maker = name.rpartition(":")
    return file, maker


class DriverFile:
    """`kit.py` has them at its top level. `kit.py:Kit` names a class or a function that makes their owner."""

    def __init__(self, name: str) -> None:
        file, maker = split_name(name)
        self._path = path = Path(file).expanduser().resolve()
        spec = importlib.util.spec_from_file_location("semcom_driver", path) if path.is_file() else None
        if spec is None or spec.loader is None:
            raise InputError(f"there is no driver file {file}")
        sys.path.insert(0, str(path.parent))  # as for a script, so that it finds a vendor's module beside it
        self._kit: Any = importlib.util.module_from_spec(spec)
        sys.modules[spec.name] = self._kit
        self._call(spec.loader.exec_module, self._kit)
        if maker:
            require(callable(getattr(self._kit, maker, None)), f"{file} has no class or function {maker}")
            self._kit = self._call(getattr(self._kit, maker))
        require(
            hasattr(self._kit, "set_beam"),
            f"{name} has no set_beam(index): add it, or name its class after a colon",
        )
        self.beams: int | None = getattr(self._kit, "beams", None)
        self.meter = self.measure_power if hasattr(self._kit, "measure_power") else None

    def set_beam(self, index: int) -> None:
        self._call(self._kit.set_beam, index)

    def measure_power(self) -> float:
        power = self._call(self._kit.measure_power)
        try:
            return float("nan" if power is None else power)
        except (TypeError, ValueError) as error:
            raise InputError(f"measure_power() in {self._path.name} must return one real number") from error

    def close(self) -> None:
        if hasattr(self._kit, "close"):
            self._call(self._kit.close)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            own = [
                f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(self._path)
            ]
            place = f", line {own[-1]}" if own else ""
            raise InputError(f"{self._path.name}{place}: {type(error).__name__}: {error}") from error

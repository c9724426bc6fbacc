"""The state of an unfinished training, in one safetensors file beside the model that it will make."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn
from torch.optim import Optimizer

from semcom.errors import InputError, require
from semcom.io.files import atomic

FORMAT_VERSION = 1


def path_beside(model: Path) -> Path:
    """`<model>.checkpoint`, also where the folder is named by `.` or a link."""
    folder = model.resolve()
    return folder.with_name(f"{folder.name}.checkpoint")


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    settled: bool = False  # whether the batch norms' statistics are fixed


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    identity: str  # of the recipe and the data
    network: nn.Module
    optimisers: Sequence[Optimizer]

    def save(self, progress: Progress) -> None:
        tensors = self.network.state_dict(prefix="network/")
        for number, optimiser in enumerate(self.optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": value for key, value in state.items()}
        notes = {
            "version": str(FORMAT_VERSION),
            "identity": self.identity,
            "place": json.dumps(asdict(progress)),
        }
        with atomic(self.path) as staged:
            staged.write_bytes(save({key: value.cpu().contiguous() for key, value in tensors.items()}, notes))

    def restore(self, overwrite: bool) -> Progress:
        """The start, if there is no checkpoint, or with `overwrite` if it is not of this training."""
        if not self.path.exists():
            return Progress()
        try:
            with safe_open(self.path, "pt") as file:
                notes = file.metadata()
                require(notes["version"] == str(FORMAT_VERSION), "another release wrote it")
                require(notes["identity"] == self.identity, "it was made with other options or data")
                progress = Progress(**json.loads(notes["place"]))
                keys = file.keys()
                tensors = {tuple(key.split("/")): file.get_tensor(key) for key in keys}
        except (SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
            require(overwrite, f"cannot go on from {self.path} ({error}): pass --force to start afresh")
            return Progress()
        try:
            self.network.load_state_dict(
                {key[1]: value for key, value in tensors.items() if key[0] == "network"}
            )
        except RuntimeError as error:
            raise InputError(f"{self.path} is damaged: remove it to start afresh") from error
        for number, optimiser in enumerate(self.optimisers):
            saved = optimiser.state_dict()
            for key, value in tensors.items():
                if key[0] == str(number):
                    saved["state"].setdefault(int(key[1]), {})[key[2]] = value
            optimiser.load_state_dict(saved)
        return progress

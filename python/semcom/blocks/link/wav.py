"""A WAV file as a model's items, and its decoded items as a WAV file."""

from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray
from semcom.blocks.base import Block, stretches, vector
from semcom.blocks.link.item_source import ItemSource
from semcom.errors import require
from semcom.io import wav
from semcom.io.files import refuse_same
from semcom.link.codecs.codec import Model, open_codec
from semcom.link.sound import Cutting, write_sound


class WavSource(ItemSource):
    """Streams a WAV file as the items of `model`, and ends with it."""

    LABEL = "WAV Source"

    def __init__(self, path: str | Path, model: Model, repeat: bool = False) -> None:
        require(wav.is_wav(path), f"{str(path)!r} is no WAV file: name one that ends in .wav")
        super().__init__(path, model=model, repeat=repeat)


class WavSink(Block):
    """Writes the first sender's items from a Receiver or a Decoder, with silence for each that was lost.

    Args:
        path: Of the file, which is written whenever the flowgraph stops.
        model: The link's.
        like: The WAV file that is sent, which gives the rate, the channels, the depth and the length.
        rate_hz: Without one: the sound's samples a second.
        channels: And its channels.
        overwrite: Whether an earlier file may be replaced.
    """

    def __init__(
        self,
        path: str | Path,
        model: Model,
        like: str | Path = "",
        rate_hz: float = 0,
        channels: int = 1,
        overwrite: bool = False,
    ) -> None:
        self._shape = open_codec(model).output_shape
        super().__init__("WAV Sink", [vector(self._shape)])
        require(wav.is_wav(path), f"{str(path)!r} is no name for a WAV file: end it in .wav")
        require(bool(like) != bool(rate_hz), "a WAV Sink takes either the file that is sent, or its rate")
        self._path, self._overwrite = Path(path).expanduser(), overwrite
        if like:
            refuse_same(self._path, Path(like).expanduser())
            self._sound = wav.describe(Path(like).expanduser())
        else:
            self._sound = wav.Sound(round(rate_hz), channels)
        self._refuse_existing()
        self._pieces: list[tuple[int, FloatArray]] = []
        self._place = 0  # of the next item, among all that were sent
        self._sender: int | None = None  # the first one heard
        self._of_another = False

    def prepare(self) -> None:
        if self.completed:
            self._refuse_existing()
            self._pieces, self._place = [], 0

    def step(self, items: np.ndarray, room: int) -> int:
        for piece, tags in stretches(self, items, ["sender", "lost"]):
            if "sender" in tags:
                self._sender = tags["sender"] if self._sender is None else self._sender
                self._of_another = tags["sender"] != self._sender
            if self._of_another:
                self.warn("senders", lambda: f"{self._path} holds sender {self._sender} alone, of several")
                continue
            start = self._place + tags.get("lost", 0)
            require(
                (start + len(piece)) * piece[0].nbytes <= wav.MAX_BYTES,
                f"{self._path} has reached the limit of {wav.MAX_BYTES // 4:,} samples, and ends there",
            )
            self._pieces.append((start, piece.reshape(-1, *self._shape).copy()))
            self._place = start + len(piece)
        return len(items)

    def release(self) -> None:
        total, sound = self._place, self._sound
        if self.completed and sound.length:  # no tag tells of the losses after the last item
            total = max(total, Cutting(self._shape, sound.channels).count(sound.length))
        if self._pieces or not self.error:
            write_sound(self._path, sound, self._shape, self._pieces, total)

    def _refuse_existing(self) -> None:
        require(
            self._overwrite or not self._path.exists(),
            f"{self._path} exists: choose another name, or set Overwrite",
        )

"""The adaptive rival for pictures as a model of its own, which blocks and commands open by name."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.io import cards
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import Measure
from semcom.link.codecs.conventional.adaptive import Adaptive, Policy
from semcom.link.codecs.conventional.pictures import PictureCoder
from semcom.link.codecs.tensor.measure import BEST_PSNR_DB
from semcom.link.messages import Values
from semcom.link.sinks.sink import PictureSink
from semcom.link.sources.arrays import ArraySource
from semcom.modem import waveform

MAX_SIDE, MAX_SYMBOLS = 4096, 1 << 20


class PictureMeasure(Measure):
    """Pooled NMSE and mean PSNR, of pictures of `size` values from 0 to 1."""

    def __init__(self, size: int) -> None:
        self._size = size

    def sums(self, sent: Values, readings: Values) -> tuple[float, ...]:
        wanted, got = (np.reshape(each["items"], (-1, self._size)) for each in (sent, readings))
        errors = np.square(got - wanted).mean(1, dtype=float)
        psnr_db = -10 * np.log10(np.maximum(errors, 10 ** (-BEST_PSNR_DB / 10)))
        return len(wanted), errors.sum(), np.square(wanted).mean(1, dtype=float).sum(), psnr_db.sum()

    def summary(self, sums: FloatArray | None) -> dict[str, Any]:
        scored, error, energy, psnr_db = (0,) * 4 if sums is None else np.asarray(sums).tolist()
        return {
            "scored": int(scored),
            "nmse": error / energy if energy else None,
            "psnr_db": psnr_db / scored if scored else None,
        }


class PictureRival(Adaptive):
    """Sends `(3, height, width)` pictures from 0 to 1 as WebP, with a search that is short enough for video.

    Args:
        model: A folder whose card's configuration has `height`, `width`, `symbols`, and the `default_snr_db`
            and `margin_db` of its `Policy`.
    """

    def __init__(self, model: str | Path) -> None:
        self.folder = folder = cards.locate(model)
        self.name, self.card = folder.resolve().name, cards.read(folder)
        try:
            given = self.card["configuration"]
            height, width, self.symbols = (int(given[key]) for key in ("height", "width", "symbols"))
            policy = Policy(float(given["default_snr_db"]), float(given["margin_db"]))
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise InputError(
                f"the card in {folder} is damaged ({error}): copy that of picture-rival again"
            ) from error
        require(
            0 < min(height, width) <= max(height, width) <= MAX_SIDE and self.symbols <= MAX_SYMBOLS,
            f"{self.name} can have 1 to {MAX_SIDE:,} pixels a side, and at most {MAX_SYMBOLS:,} symbols",
        )
        self.item_shape = self.output_shape = shape = 3, height, width
        grey = np.full((1, *shape), 0.5, np.float32)
        super().__init__(PictureCoder(grey, live=True), grey[0], policy)
        self.budget = LinkBudget.named("scenario-1")
        self.source, self.sink = ArraySource(self.name, shape, picture=True), PictureSink()
        self.measure = PictureMeasure(math.prod(shape))
        name = str(self.card.get("waveform", "ofdm"))
        self.waveform = waveform.named(name, self, **waveform.settings_in(self.card))

    def fallback_for_lost(self, sent: Values) -> Values:
        """Grey pictures."""
        return {"items": np.repeat(self._blank, np.size(sent["items"]) // self._blank.size, 0)}

"""A beam model: what it was made for, what it needs, and the method that runs it."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from operator import index
from pathlib import Path
from typing import Any

import numpy as np

from semcom.beam.array import LinearArray
from semcom.beam.codebook import MAX_BEAMS, MAX_FILE_BYTES, Codebook
from semcom.beam.familiar import AROUND_QUIET_DB, Familiar, box_centres_in, places_in
from semcom.beam.patterns import BeamPatterns, of_codebook
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.tracks import Tracks
from semcom.errors import InputError, require
from semcom.io import cards, npy
from semcom.io.onnx_graph import MAX_GRAPH_BYTES, Graph
from semcom.site.camera import Camera
from semcom.site.site import SITE, Site
from semcom.site.street import StreetLayout

DEFAULT_MODEL = "street"
GEOMETRIC = "geometric"
CODEBOOK = "codebook.npy"
PATTERNS, TRACKS = "patterns.npy", "tracks.npy"
MAX_PATTERNS_BYTES = 6 << 20
GRAPH = "predictor.onnx"
WEIGHTS = "weights.safetensors"
INPUTS = ("position", "box", "masks", "past_beam", "powers", "features")
MAX_MASK_PIXELS = 1 << 22
MAX_SLOTS = 1000
MAX_LATENCY_S = 10.0
#: The methods whose weights show what they were trained on, where a card does not say it.
_KNOWN_WEIGHTS = ("track", "scene", "paper", "powers")


def check_latency(latency_s: float) -> None:
    require(
        0 <= latency_s <= MAX_LATENCY_S,
        f"a latency lies between 0 and {MAX_LATENCY_S:g} s, not {latency_s:g}: give it in seconds, as 0.2",
    )


@dataclass(frozen=True)
class BeamConfig:
    """The `configuration` of a beam model's card.

    Args:
        method: The name under which its `semcom.beam.method.Method` is registered.
        beams: How many beams it chooses among.
        inputs: Those of `position`, `box`, `masks`, `past_beam`, `powers` and `features` that it uses.
        cameras: In the order in which an `Instant` holds their masks and boxes.
        classes: The masks that each camera must send.
        mask_size: The width and height, in pixels, to which masks are resized.
        array: The array that it was made for, if that is known.
        slots: How far ahead it predicts blockage: 0 for now alone, and None for not at all.
        slot_s: How long one of those slots lasts.
        origin_deg: The latitude and longitude from which its positions count, with x east and y north.
        settings: The method's own, as JSON.
        site: The street, kept in a file of its own. Its cameras and array replace those above.
        turned_deg: How far its array faces to the left of the one that it was trained for, if it was `moved`.
        features: How many numbers its input `features` has.
        set_b: The beams whose `powers` it is given, and no others. Empty for whole sweeps.
        latency_s: The time from knowing to using that it was made for, and is run with unless told another.
        ahead_s: How much later than its inputs the beams are that its method has learnt to give.
    """

    method: str
    beams: int
    inputs: tuple[str, ...] = ("position",)
    cameras: tuple[Camera, ...] = ()
    classes: tuple[str, ...] = ()
    mask_size: tuple[int, int] | None = None
    array: LinearArray | None = None
    slots: int | None = None
    slot_s: float | None = None
    origin_deg: tuple[float, float] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    site: Site | None = None
    turned_deg: float = 0.0
    features: int = 0
    set_b: tuple[int, ...] = ()
    latency_s: float = 0.0
    ahead_s: float = 0.0

    def __post_init__(self) -> None:
        if self.site:
            object.__setattr__(self, "cameras", self.site.cameras)
            object.__setattr__(self, "array", self.site.array)
        for name in ("inputs", "cameras", "classes", "mask_size", "origin_deg"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, tuple(getattr(self, name)))
        require(
            isinstance(self.beams, int) and 1 <= self.beams <= MAX_BEAMS,
            f"a model has 1 to {MAX_BEAMS} beams",
        )
        require(all(isinstance(name, str) for name in (self.method, *self.classes)), "a name must be text")
        check_latency(self.latency_s)
        check_latency(self.ahead_s)
        require(isinstance(self.settings, dict), "a method's settings must be a mapping")
        require(self.slot_s is None or 0 < self.slot_s <= 1e6, "a slot lasts between 0 and 10^6 s")
        require(
            self.inputs and set(self.inputs) <= set(INPUTS), f"a model's inputs are among {', '.join(INPUTS)}"
        )
        require(
            self.slots is None or 0 <= index(self.slots) <= MAX_SLOTS,
            f"a model sees 0 to {MAX_SLOTS} slots ahead",
        )
        object.__setattr__(self, "set_b", tuple(map(index, self.set_b)))
        require(
            len(set(self.set_b)) == len(self.set_b) and all(0 <= each < self.beams for each in self.set_b),
            f"Set B is some of the beams 0 to {self.beams - 1}: name each once",
        )
        require("features" not in self.inputs or index(self.features) > 0, "a model of features needs some")
        if self.mask_size:
            width, height = map(index, self.mask_size)
            object.__setattr__(self, "mask_size", (int(width), int(height)))
            require(
                width > 0 and 0 < width * height <= MAX_MASK_PIXELS,
                f"a mask has 1 to {MAX_MASK_PIXELS} pixels",
            )
        require(
            "masks" not in self.inputs or (self.cameras and self.classes and self.mask_size),
            "a model of masks needs cameras, classes and a mask_size",
        )


@dataclass(frozen=True, eq=False)
class BeamModel:
    """A beam and blockage model. `load` opens one, and a `Predictor` runs it.

    Args:
        name: For messages and scores. That of a loaded model is its folder's.
        config: What it was made for, and the method that runs it.
        codebook: None where the data gave only the beams' numbers.
        calibrations: By the number of silent cameras. The last serves for any more.
        folder: Where its files are, if it has any.
        card: All of its `card.json`.
        method: Makes its `Method`, in place of the registered class that `config` names.

    >>> from semcom.beam.array import LinearArray
    >>> from semcom.beam.codebook import dft
    >>> from semcom.beam.model import BeamModel
    >>> model = BeamModel.geometric(LinearArray(elements=8), dft(8))
    """

    name: str
    config: BeamConfig
    codebook: Codebook | None = None
    calibrations: tuple[ProbabilityFit, ...] = (ProbabilityFit(),)
    folder: Path | None = None
    card: dict[str, Any] = field(default_factory=dict)
    method: Callable[["BeamModel"], Any] | None = field(default=None, kw_only=True)
    _graphs: dict[str, Graph] = field(default_factory=dict, repr=False)

    @classmethod
    def load(cls, model: "str | Path | BeamModel" = DEFAULT_MODEL) -> "BeamModel":
        """Opens a shipped name or a model folder."""
        if isinstance(model, BeamModel):
            return model
        folder = cards.locate(model)
        card = cards.read(folder)
        require(card.get("kind") == "beam", f"{folder} holds a {card.get('kind')!r} model: give a beam model")
        stored = cards.member(folder, CODEBOOK, MAX_FILE_BYTES) if card.get("codebook") else None
        site = Site.read(cards.member(folder, SITE, cards.MAX_CARD_BYTES)) if card.get("site") else None
        try:
            config = _parsed(card["configuration"], site)
            codebook = None if stored is None else Codebook(npy.loads(stored.read_bytes()))
            require(codebook is None or codebook.beams == config.beams, f"{CODEBOOK} does not fit the card")
            calibrations = tuple(ProbabilityFit(**each) for each in card.get("calibration") or [{}])
            columns = 0 if config.slots is None else config.slots + 1
            require(
                all(len(c.blockage_scale) in (0, columns) for c in calibrations), "its calibration is cut"
            )
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise InputError(f"the model in {folder} is damaged ({error}): train it again") from error
        return cls(folder.resolve().name, config, codebook, calibrations, folder, card)

    @classmethod
    def geometric(cls, array: LinearArray, codebook: Codebook, gps_error_m: float = 1.0) -> "BeamModel":
        """Needs no training: it points at the user's position.

        Args:
            array: With its place and the way that it faces.
            codebook: Its beams.
            gps_error_m: The standard deviation of a position's error, which only spreads the probabilities.
        """
        codebook.check_fits(array)
        require(0 <= gps_error_m < math.inf, f"the GPS error must be 0 m or more, not {gps_error_m}")
        config = BeamConfig(GEOMETRIC, codebook.beams, array=array, settings={"gps_error_m": gps_error_m})
        return cls(GEOMETRIC, config, codebook)

    def graph(self, name: str = GRAPH) -> Graph:
        """An ONNX graph in its folder, by the file's name. Each is loaded once."""
        if name not in self._graphs:
            if self.folder is None:
                raise InputError(f"the model {self.name} has no folder to hold {name}")
            self._graphs[name] = Graph(self.folder, name).loaded()  # a spare one too, before it is needed
        return self._graphs[name]

    def patterns(self) -> BeamPatterns | None:
        """How its beams overlap: as the site's sweeps showed, or else by its codebook."""
        if self.folder is None or not self.card.get("patterns"):
            return None if self.codebook is None else of_codebook(self.codebook)
        stored = cards.member(self.folder, PATTERNS, MAX_PATTERNS_BYTES)
        moved = cards.member(self.folder, TRACKS, MAX_PATTERNS_BYTES) if self.card.get("tracks") else None
        try:
            patterns = BeamPatterns.from_stored(npy.loads(stored.read_bytes()).real, self.config.beams)
            if moved is None:
                return patterns
            return replace(patterns, tracks=Tracks(npy.loads(moved.read_bytes()).real, self.config.beams))
        except ValueError as error:
            raise InputError(f"the model in {self.folder} is damaged ({error}): train it again") from error

    @property
    def resting_beam(self) -> int:
        """The beam in force until anything known of a user can take effect."""
        beam = self.card.get("resting_beam")
        return beam if isinstance(beam, int) and 0 <= beam < self.config.beams else self.config.beams // 2

    def familiar(self) -> Familiar:
        """What it was trained on: as its card says, or else as far as its weights show."""
        try:
            known = (
                Familiar(**self.card["familiar"]) if "familiar" in self.card else self._familiar_by_weights()
            )
            require(len(known.box_centres) in (0, len(self.config.cameras)), "box_centres is cut")
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise InputError(f"the model in {self.folder} is damaged ({error}): train it again") from error
        return known

    def _familiar_by_weights(self) -> Familiar:
        config = self.config
        if config.method not in _KNOWN_WEIGHTS:
            return Familiar()
        found: dict[str, Any] = {}
        if {"position", "box"} & set(config.inputs):
            weights = self._weights("location" if config.method == "scene" else "predictor")
            if weights and "position" in config.inputs:
                found["places_m"] = places_in(weights, config.array.position_m if config.array else (0, 0))
            if weights and "box" in config.inputs:
                found["box_centres"] = box_centres_in(weights, len(config.cameras))
        if "powers" in config.inputs:
            weights = self._weights("powers")
            if weights:
                found["strongest_db"] = weights["ripples.usual_db"].max() + np.array(AROUND_QUIET_DB)
        return Familiar(**found)

    def _weights(self, graph: str) -> dict[str, Any]:
        """Empty if the folder was copied without them, since the graphs run alone."""
        name = f"{graph}.safetensors"
        if self.folder is None or not (self.folder / name).exists():
            return {}
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        try:
            return dict(load_file(cards.member(self.folder, name, MAX_GRAPH_BYTES)))
        except SafetensorError as error:
            raise ValueError(f"{name}: {error}") from error

    def write_card(self, folder: Path, **card: Any) -> None:
        """With the codebook, the site and any `patterns`. The method's graphs are its trainer's to write."""
        patterns: BeamPatterns | None = card.pop("patterns", None)
        if self.codebook is not None:
            (folder / CODEBOOK).write_bytes(npy.dumps(self.codebook.weights))
        if patterns is not None:
            (folder / PATTERNS).write_bytes(npy.dumps(patterns.stored()))
        if tracks := patterns and patterns.tracks:
            (folder / TRACKS).write_bytes(npy.dumps(tracks.stored))
        if site := self.config.site:
            site.write(folder / SITE)
        stored = asdict(self.config) | {"cameras": [camera.to_json() for camera in self.config.cameras]}
        apart = ("site", "turned_deg", "cameras", "array") if site else ("site", "turned_deg")
        cards.write(
            folder,
            "beam",
            **card,
            configuration={key: value for key, value in stored.items() if key not in apart},
            site=site is not None,
            codebook=self.codebook is not None,
            patterns=patterns is not None,
            tracks=tracks is not None,
            calibration=[asdict(each) for each in self.calibrations],
        )


def _parsed(stored: dict[str, Any], site: Site | None) -> BeamConfig:
    values = {f.name: stored[f.name] for f in fields(BeamConfig) if f.name in stored}
    values["cameras"] = [Camera(**camera) for camera in values.get("cameras", ())]
    if values.get("array") is not None:
        values["array"] = LinearArray(**values["array"])
    values["site"] = site
    config = BeamConfig(**values)
    if config.method != "scene" or site:
        return config
    # The first models had their site in the card.
    street = StreetLayout(**config.settings["street"])
    return replace(config, site=Site(config.cameras, values.get("array"), street))  # type: ignore[arg-type]

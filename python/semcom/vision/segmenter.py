"""A segmenter under ONNX Runtime: a model folder, or a user's own graph with a class map."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.errors import InputError, require
from semcom.io import cards
from semcom.io.onnx_graph import Graph
from semcom.vision.config import MAX_SIDE, ClassMap, SegmenterConfig, read_class_map
from semcom.vision.masks import Masks
from semcom.vision.resizing import Size, resize_image, resize_labels, size_of

DEFAULT_SEGMENTER = "street-segmenter"
KIND = "segmenter"
GRAPH = "segmenter.onnx"

Picture = NDArray[np.uint8]


class Segmenter:
    """Turns camera frames into label maps and masks.

    Opening one reads its card or class map alone. The graph is loaded at the first use.

    Args:
        model: A shipped name, a model folder, or your own `.onnx` file.
        classes: For an `.onnx` file only, the names of its output channels: a list, names with commas
            between, a mapping, or a text or JSON file.

    >>> import numpy as np
    >>> from semcom.vision import Segmenter
    >>> Segmenter().labels([np.zeros((160, 320, 3), np.uint8)]).shape
    (1, 160, 320)
    """

    def __init__(self, model: str | Path = DEFAULT_SEGMENTER, classes: ClassMap | None = None) -> None:
        own = Path(model).suffix.lower() == ".onnx" and not Path(model).is_dir()
        self.card: dict[str, Any] = {}
        if own:
            path = Path(model).expanduser()
            require(path.is_file(), f"there is no file {path}: give an ONNX file or a model folder")
            require(classes, f"{path} needs a class map that names its outputs: give one with --classes")
            path = path.resolve()
            self.config = read_class_map(classes or ())
        else:
            path = cards.locate(model) / GRAPH
            self.card = cards.read(path.parent)
            kind = self.card.get("kind")
            require(kind == KIND, f"{path.parent} holds a {kind!r} model: give a segmenter")
            require(not classes, f"{model} names its own classes: leave the class map out")
            try:
                self.config = SegmenterConfig(**self.card["configuration"])
            except (ValueError, KeyError, TypeError, OverflowError) as error:
                raise InputError(f"the card in {path.parent} is damaged ({error}): copy it again") from error
        self.path = path
        self._graph = Graph(path.parent, path.name, external_data=own)
        #: The name of each value in a label map.
        self.classes = tuple(dict.fromkeys(self.config.classes))
        self._merged = np.array([self.classes.index(name) for name in self.config.classes], np.uint8)

    @property
    def simulated(self) -> bool:
        """Whether it learned from simulated pictures alone, and so sees next to nothing in real ones."""
        return self.card.get("simulated") is True

    @cached_property
    def size(self) -> Size | None:
        """The (width, height) at which the network works, or None if it takes each image as it is."""
        if self.config.size is not None:
            return self.config.size
        shape = self._input.shape
        height, width = shape[1:3] if self._channels_last else shape[2:]
        return (width, height) if isinstance(width, int) and isinstance(height, int) else None

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that changes the label maps."""
        digest = hashlib.sha256(repr(self.config).encode())
        for path in (self.path, self.path.with_name(f"{self.path.name}.data")):
            digest.update(path.read_bytes() if path.is_file() else b"")
        return digest.hexdigest()

    def labels(self, images: Sequence[Picture] | Picture, size: Size | None = None) -> Picture:
        """Each pixel's class.

        Args:
            images: RGB, each uint8 (height, width, 3). Their sizes may differ.
            size: The maps' (width, height) in pixels, by default the first image's.

        Returns:
            uint8 (images, height, width), whose values `classes` names.
        """
        require(
            len(images) and all(i.dtype == np.uint8 and i.shape[2:] == (3,) and i.size for i in images),
            "give a list of RGB images, each uint8 of shape (height, width, 3)",
        )
        size = size or size_of(images[0])
        return np.stack([self._label(image, size) for image in images])

    def masks(
        self, images: Sequence[Picture] | Picture, chosen: Sequence[str], size: Size | None = None
    ) -> list[Masks]:
        """The masks of some classes, for each image.

        Args:
            images: RGB, each uint8 (height, width, 3).
            chosen: Some of `classes`, in the masks' order.
            size: The masks' (width, height) in pixels, by default the network's.
        """
        maps = self.labels(images, self.size)
        return [Masks.select(labels, self.classes, chosen, size) for labels in maps]

    def logits(self, image: Picture) -> NDArray[Any]:
        """The graph's first output for one RGB `image` of uint8 (height, width, 3), as a batch of one."""
        from semcom.vision.kernels import normalise

        size = self.size or size_of(image)
        require(max(size) <= MAX_SIDE, f'a side is over {MAX_SIDE} pixels: put a "size" in the class map')
        image = resize_image(image, size)
        raw = self._input.type == "tensor(uint8)"
        planes = image.transpose(2, 0, 1) if raw else normalise(image, self.config.mean, self.config.std)
        batch = (planes.transpose(1, 2, 0) if self._channels_last else planes)[None]
        return np.asarray(self._graph.run({self._input.name: np.ascontiguousarray(batch)})[0])

    def _label(self, image: Picture, size: Size) -> Picture:
        output = self.logits(image)
        count = len(self.config.classes)
        if output.dtype.kind in "iu":  # the graph has chosen the classes itself
            labels = output.squeeze()
            named = labels.ndim == 2 and 0 <= labels.min() <= labels.max() < count
            require(named, f"{self._describe(output)}: name them all")
        else:
            labels = self._most_likely(output, self.size or size_of(image))
        if len(self.classes) != count:
            labels = self._merged[labels]
        return resize_labels(labels, size).astype(np.uint8)

    def _most_likely(self, logits: NDArray[Any], input_size: Size) -> NDArray[Any]:
        """The output with the highest logit at each pixel of the network's input."""
        from semcom.vision.kernels import winners

        count, cell = len(self.config.classes), self.config.cell
        could_be_last = logits.ndim == 4 and logits.shape[3] == count
        planes = logits
        if could_be_last and (self._channels_last or logits.shape[1] != count):
            planes = logits.transpose(0, 3, 1, 2)
        require(
            planes.ndim == 4 and planes.size and planes.shape[:2] == (1, count * cell**2),
            f"{self._describe(logits)}: give one name for each output channel",
        )
        if cell == 1 and size_of(planes[0, 0]) != input_size:
            planes = np.array([[resize_image(plane, input_size) for plane in planes[0].astype(np.float32)]])
        return np.asarray(winners(planes, cell)[0])

    def _describe(self, output: NDArray[Any]) -> str:
        count = len(self.config.classes)
        return f"{self.path} gives {output.dtype} of shape {output.shape} for {count} classes"

    @cached_property
    def _input(self) -> Any:
        inputs = self._graph.inputs
        require(
            len(inputs) == 1 and len(inputs[0].shape) == 4,
            f"{self.path} takes no batch of images: export it with one input of (1, 3, height, width)",
        )
        return inputs[0]

    @cached_property
    def _channels_last(self) -> bool:
        return bool(self._input.shape[3] == 3 and self._input.shape[1] != 3)

"""A pretrained network that finds the vehicles in a picture, too slowly to run at a camera."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.io.files import atomic
from semcom.vision.config import VEHICLES
from semcom.vision.predicted import cache_folder
from semcom.vision.segmenter import Picture
from semcom_train.vision import pretrained
from semcom_train.vision.recipe import LOWEST_SCORE
from semcom_train.vision.sharpening import windows

#: For a network that takes any size. DETR's own 800 pixels cost far more, and 240 lose distant cars.
EDGES = {"shortest_edge": 360, "longest_edge": 800}
CACHE_VERSION = 1
OTHER_ROAD_USERS = {"person", "pedestrian", "rider", "bicycle", "motorcycle", "motorbike", "train", "tram"}


class Teacher:
    """What it finds is kept on disk, so that an interrupted or repeated training does not ask again."""

    def __init__(self, name: str, vehicles: Sequence[str] = (), device: torch.device | str = "cpu") -> None:
        """`vehicles` are those of its classes that count as one; by default any of VEHICLES."""
        self._network, self._processor = pretrained.load(name)
        self.detects = type(self._network).__name__.endswith("ObjectDetection")
        classes = _names(self._network.config.id2label)
        self._vehicles = _vehicle_classes(classes, vehicles, name)
        self._road_users = self._vehicles + [n for n, its in classes.items() if its & OTHER_ROAD_USERS]
        self._options = {"size": EDGES} if self._processor.size.get("shortest_edge") else {}
        digest = hashlib.sha256(repr((CACHE_VERSION, EDGES, LOWEST_SCORE)).encode())
        digest.update(self._processor.to_json_string().encode())
        for weights in self._network.state_dict().values():
            digest.update(weights.numpy().tobytes())
        self._cache = cache_folder() / digest.hexdigest()[:24]
        self._network.to(device)

    def boxes(self, image: Picture) -> FloatArray:
        """Of a detector: a row for each vehicle, with left, top, right and bottom in pixels, and a score."""
        found = self._cached_output(image)
        return found[np.isin(found[:, 5], self._vehicles), :5].astype(float)

    def mask(self, image: Picture) -> NDArray[np.bool_]:
        """Of a segmenter: the pixels of vehicles."""
        return np.isin(self._cached_output(image), self._vehicles)

    def road_users(self, image: Picture, confidence: float) -> NDArray[np.bool_]:
        """The pixels of vehicles, people and cycles. Those of a detector are its whole boxes."""
        found = self._cached_output(image)
        if not self.detects:
            return np.isin(found, self._road_users)
        covered = np.zeros(image.shape[:2], bool)
        for window in windows(found[np.isin(found[:, 5], self._road_users)], confidence, covered.shape):
            covered[window] = True
        return covered

    def _cached_output(self, image: Picture) -> NDArray[Any]:
        path = self._cache / hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()[:32]
        with suppress(OSError, ValueError, EOFError), path.open("rb") as file:
            return np.asarray(np.load(file))
        found = self._run_network(image)
        with suppress(OSError), atomic(path) as staged, staged.open("wb") as copy:
            np.save(copy, found)  # a full or read-only home costs only time
        return found

    @torch.inference_mode()
    def _run_network(self, image: Picture) -> NDArray[Any]:
        """Boxes with their score and class, or each pixel's class."""
        processor = self._processor
        sizes = [image.shape[:2]]
        inputs = processor(Image.fromarray(image), return_tensors="pt", **self._options)
        inputs["pixel_values"] = inputs["pixel_values"].contiguous(memory_format=torch.channels_last)
        outputs = self._network(**inputs.to(self._network.device))
        if self.detects:
            (found,) = processor.post_process_object_detection(outputs, LOWEST_SCORE, sizes)
            return torch.column_stack([found[key] for key in ("boxes", "scores", "labels")]).cpu().numpy()
        if type(self._network).__name__.endswith("SemanticSegmentation"):
            (labels,) = processor.post_process_semantic_segmentation(outputs, target_sizes=sizes)
        else:  # it finds objects, and may have no class for what lies between them
            (found,) = processor.post_process_panoptic_segmentation(outputs, target_sizes=sizes)
            labels = torch.full(sizes[0], -1)
            for segment in found["segments_info"]:
                labels[found["segmentation"].cpu() == segment["id"]] = segment["label_id"]
        return np.asarray(labels.cpu(), np.int16)


def _names(classes: dict[int, str]) -> dict[int, set[str]]:
    """A class may list several names, as in "car, auto"."""
    return {int(n): {each.strip() for each in re.split("[,;]", name.lower())} for n, name in classes.items()}


def _vehicle_classes(names: dict[int, set[str]], wanted: Sequence[str], teacher: str) -> list[int]:
    chosen = {name.lower() for name in wanted}
    known = set().union(*names.values())
    remedy = f"choose its vehicles with --vehicles, from {', '.join(sorted(known)[:100])}"
    require(chosen <= known, f"{teacher} has no class {', '.join(sorted(chosen - known))}: {remedy}")
    numbers = [n for n, its in names.items() if its & (chosen or set(VEHICLES))]
    require(numbers, f"{teacher} has no class such as car or truck: {remedy}")
    return numbers

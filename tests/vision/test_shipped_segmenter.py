"""The shipped model on the shipped clip, whose street it has never seen."""

import numpy as np
import pytest
from scipy import ndimage

from semcom.datasets import Dataset, encode_image
from semcom.io import shipped
from semcom.vision import Segmenter
from semcom.vision.examples import LabelledImages, dataset_items
from semcom.vision.scores import evaluate

CLIP = Dataset(shipped.CAPTURES / "street")
EXAMPLES = LabelledImages(dataset_items(CLIP, CLIP.sequences)[::5], CLIP.description.classes)


def test_accuracy():
    result = evaluate(Segmenter(), EXAMPLES)
    assert result["pixel_accuracy"] >= 0.968  # this one street is a little harder than the mean
    assert result["iou"]["vehicle"] >= 0.91


@pytest.mark.slow
def test_vehicle_outlines_are_within_a_pixel():
    segmenter, distances = Segmenter(), []
    for image, labels in EXAMPLES:
        true, (found,) = labels == EXAMPLES.classes.index("vehicle"), segmenter.masks([image], ["vehicle"])
        outlines = [mask ^ ndimage.binary_erosion(mask, border_value=1) for mask in (true, found.planes[0])]
        distances.append(ndimage.distance_transform_edt(~outlines[1])[outlines[0]])
    assert np.mean(np.concatenate(distances) <= 1) > 0.84


def test_the_papers_masks_take_15_times_fewer_bytes_than_a_jpeg():
    images = [image for image, _ in EXAMPLES]
    masks = Segmenter().masks(images, ["vehicle", "sidewalk"])
    assert sum(len(encode_image(image, 75)) for image in images) >= 15 * sum(len(m.pack()) for m in masks)


def test_it_is_small_and_says_what_it_knows(cli):
    assert sum(path.stat().st_size for path in Segmenter().path.parent.iterdir()) < 3_000_000
    assert "only the simulated street" in cli.json("models", "street-segmenter")["description"]

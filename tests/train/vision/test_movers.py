"""Labels from a fixed camera's background."""

import numpy as np
import pytest

from semcom.datasets import UNLABELLED
from semcom.vision.sources import open_images
from semcom_train.vision import movers
from toy_site import filmed


def iou(found, masks):
    vehicles = np.array([found[number].labels == 1 for number in range(len(masks))])
    return (vehicles & masks).sum() / (vehicles | masks).sum()


def test_two_mixed_cameras_give_their_vehicles_without_shadows_or_people():
    (first, first_masks), (second, second_masks) = filmed(0), filmed(1)
    order = np.random.default_rng(0).permutation(80)
    found = movers.find([(first + second)[number] for number in order])
    assert iou(found, np.concatenate([first_masks, second_masks])[order]) > 0.9
    assert np.mean([each.labels == UNLABELLED for each in found.values()]) < 0.005


def test_a_place_that_is_mostly_covered_still_has_its_background():
    frames, masks = filmed(2, count=60, lefts=(20, 58))
    assert masks.mean(0).max() > 0.6
    assert iou(movers.find(frames), masks) > 0.85


@pytest.mark.parametrize("pan", [0.3, 7])
def test_a_camera_that_moves_has_no_background(pan):
    assert not movers.find(filmed(0, pan=pan)[0])


def test_a_few_frames_have_no_background():
    assert not movers.find(filmed(0, count=10)[0])


def test_a_picture_that_never_changes_has_no_vehicles():
    found = movers.find(filmed(0, count=1)[0] * 30)
    assert len(found) == 30 and not any(each.labels.any() for each in found.values())


@pytest.mark.slow
def test_photographs_from_a_car_have_no_background(shared_data):
    assert not movers.find([read() for _, read in open_images(shared_data / "photos", "train")])

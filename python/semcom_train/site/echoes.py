"""What the best beams that do not point at their user tell: the array's height, and the walls."""

from dataclasses import dataclass, replace

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.methods.scene import obstacles
from semcom.beam.methods.scene.obstacles import TOP, X0, X1, Y0
from semcom.site.street import StreetLayout
from semcom_train.site.aiming import Fan
from semcom_train.site.views import Sightings

WALL_STEP_M = 0.1
WALL_REACH_M = 20.0


@dataclass(frozen=True, eq=False)
class Links:
    """A row for each user that was seen and has a best beam."""

    antenna_m: FloatArray  # (links, 3)
    beam: IntArray
    others: list[FloatArray]  # the boxes of the frame's other vehicles

    @classmethod
    def among(cls, seen: Sightings, street: StreetLayout, beam: IntArray) -> "Links":
        """`beam` has a value for each sighting, negative for none."""
        vehicles = seen.vehicles
        size_m = street.size_m[seen.kind]
        boxes = np.zeros((len(size_m), obstacles.Y_LIMIT + 1))
        boxes[:, :TOP] = vehicles[:, [0, 0, 1, 1]] + size_m[:, [0, 0, 1, 1]] * (-0.5, 0.5, -0.5, 0.5)
        # How far the roof stands in from the back and the front, and then from the ends towards -x and +x.
        inset_m = size_m[:, :1] / 2 + street.hull_m[seen.kind, -1, 1:3] * (1, -1)
        inset_m = np.where(seen.way[:, None] > 0, inset_m, inset_m[:, ::-1])
        boxes[:, TOP : TOP + 3] = np.column_stack([size_m[:, 2], inset_m])
        rows = np.flatnonzero(beam >= 0)
        antenna_m = np.column_stack([vehicles[rows, :2], size_m[rows, 2] + street.antenna_m])
        others = [boxes[(seen.frame == seen.frame[row]) & (np.arange(len(boxes)) != row)] for row in rows]
        return cls(antenna_m, beam[rows], others)


def fit_height(fan: Fan, links: Links) -> Fan:
    """The fan at the height from which vehicles hide just those users whose best beam is not direct.

    Each height sorts the links into a table n, by whether the line is clear and whether the beam is direct.
    Its log-likelihood is Σ nᵢⱼ log(nᵢⱼ / nᵢ). The result is the posterior mean, with a Gaussian prior about
    the fan's own height.
    """
    direct = fan.is_direct(links.antenna_m, links.beam)
    x, y, z = fan.array.position_m
    heights_m = z + np.arange(-0.8, 0.81, 0.04)
    pairs = list(zip(links.others, map(tuple, links.antenna_m.tolist()), strict=True))
    log_likelihoods = []
    for height_m in heights_m.tolist():
        clear = np.array(
            [obstacles.clearance(boxes, (x, y, height_m), end, -1, -1)[0] > 0 for boxes, end in pairs]
        )
        counts = np.bincount(2 * clear + direct, minlength=4).reshape(2, 2) + 1
        log_likelihoods.append((counts * np.log(counts / counts.sum(1, keepdims=True))).sum())
    # Samples come in tracks, so they tell less than their number.
    log_posterior = np.array(log_likelihoods) / 4 - ((heights_m - z) / 0.3) ** 2 / 2
    weights = np.exp(log_posterior - log_posterior.max())
    return replace(fan, array=replace(fan.array, position_m=(x, y, weights @ heights_m / weights.sum())))


def walls(fan: Fan, links: Links, lane_y_m: FloatArray) -> FloatArray:
    """The y of each wall in which many indirect best beams see their user's mirror image.

    It is a Hough transform: each link votes for the walls that would explain its beam. A wall needs four
    Poisson standard deviations more votes than the median. The one behind the array shows only by way of a
    vehicle's side.
    """
    indirect = np.flatnonzero(~fan.is_direct(links.antenna_m, links.beam))
    if not len(indirect):
        return np.zeros(0)
    array_m = np.array(fan.array.position_m)
    steps_m = np.arange(0, WALL_REACH_M, WALL_STEP_M)[:, None]
    across_y_m = lane_y_m[-1] + 2 + steps_m
    behind_y_m = min(array_m[1] - 0.1, lane_y_m[0] - 2) - steps_m

    def agreement(rows: IntArray, image_y_m: FloatArray) -> FloatArray:
        """(walls, rows): from 0 to 1, how well each link's beam points at its user's image."""
        images_m = np.where((False, True, False), image_y_m[..., None], links.antenna_m[rows])
        return np.asarray(np.exp(-0.5 * (fan.z_score(images_m, links.beam[rows]) / 1.5) ** 2))

    votes_across = agreement(indirect, 2 * across_y_m - links.antenna_m[indirect, 1])

    # A row for each pair of a link and another vehicle, whose near side may be the first mirror.
    rows = np.repeat(indirect, [len(links.others[link]) for link in indirect])
    boxes = np.concatenate([links.others[link] for link in indirect])
    user_m = links.antenna_m[rows]
    image_y_m = user_m[:, 1] + 2 * (boxes[:, Y0] - behind_y_m)
    share = (boxes[:, Y0] - array_m[1]) / (image_y_m - array_m[1])  # of the way, at which it meets that side
    x, z = (array_m[axis] + share * (user_m[:, axis] - array_m[axis]) for axis in (0, 2))
    hits = (share > 0) & (x > boxes[:, X0]) & (x < boxes[:, X1]) & (z < boxes[:, TOP])
    votes_behind = hits * agreement(rows, image_y_m)

    found = []
    for y_m, votes in ((behind_y_m, votes_behind), (across_y_m, votes_across)):
        counts = votes.sum(1)
        median = np.median(counts)
        if counts.max() > median + 4 * np.sqrt(median + 1):
            found.append(y_m[counts.argmax(), 0])
    return np.array(found)

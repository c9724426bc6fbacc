"""Whether an estimated site can be believed, and whether the user's hints can."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from semcom.array_types import FloatArray
from semcom.beam.model import BeamConfig
from semcom.errors import InputError
from semcom.site.pose import pose_of
from semcom_train.site import timing
from semcom_train.site.calibration import Calibration, Unsuited, calibrate
from semcom_train.site.footage import Footage
from semcom_train.site.hints import Hints

#: The least and the most that a street has, in metres.
VEHICLE_M = {"long": (2.4, 20.0), "wide": (1.2, 3.8), "high": (1.1, 4.8)}
CAMERA_UP_M, ARRAY_UP_M = (1.0, 30.0), (0.5, 12.0)
#: Of the vehicles seen. A rarer kind may be no more than the masks' faults.
COMMON_SHARE = 0.25
#: The fixes of other passes that vote for the beam from GPS alone, and the nearest ones that they are among.
VOTERS, NEAREST = 15, 64
#: The share of the beams named without hints that they may cost: if the fit lies far from one, and if not.
FAR_HINT_COST, HINT_COST = 0.04, 0.2


@dataclass(frozen=True, eq=False)
class Fit:
    """A site, with the share of the recording's best beams that it names, and that GPS alone does.

    The site names the beam that points at the user's vehicle, with no network and no reflections. A wrong
    pose, lens or clock misplaces the vehicles, and so lowers that share however well the outlines fit.
    """

    calibration: Calibration
    named: float
    named_by_gps: float

    @classmethod
    def of(cls, found: Calibration) -> "Fit":
        """A user whom the cameras do not find counts as by GPS alone."""
        site, footage, seen = found.site, found.footage, found.seen
        by_gps = _named_by_gps(footage)
        then, best = timing.at_sweeps(footage, seen, site.gps_delay_s)
        top_m = site.street.size_m[seen.kind, 2] + site.street.antenna_m
        sines = site.aligned.array.sine_towards(np.column_stack([then.vehicles[:, :2], top_m]))
        apart = np.abs(sines[:, None] - np.sin(np.radians(np.array(site.beam_deg, np.float64))))
        by_site = by_gps.copy()
        by_site[seen.sample[best >= 0]] = (np.nan_to_num(apart, nan=9).argmin(1) == best)[best >= 0]
        judged = np.isin(footage.frame, seen.frame) & (footage.beam >= 0)
        return cls(found, float(by_site[judged].mean()), float(by_gps[judged].mean()))

    def __str__(self) -> str:
        verdict = "" if self.named > self.named_by_gps else " So the fit is poor, or the GPS very good."
        return (
            f"With no network it names {self.named:.0%} of the best beams, "
            f"against {self.named_by_gps:.0%} from GPS alone.{verdict}"
        )


def fit_site(
    footage: Footage, config: BeamConfig, hints: Hints, seed: int = 0, elements: int | None = None
) -> Fit:
    """Raises `Unsuited` if no plausible site fits, and `InputError` for hints that the recording contradicts.

    A fit obeys its hints, so they are judged against a second fit that has none. Lying far from that one is
    not enough, since a hint may tell what the recording cannot: they must also explain the beams less well.
    """

    def attempt(given: Hints) -> Fit:
        found = calibrate(footage, config, given, seed, elements)
        check_plausible(found, given)
        return Fit.of(found)

    if not hints.shape_the_fit:
        return attempt(hints)
    try:
        free = attempt(Hints(radio=hints.radio))
    except Unsuited:
        hinted = attempt(hints)
        if unmet := hints.contradicted(hinted.calibration.site):
            raise _refusal(unmet) from None
        return hinted
    far = hints.contradicted(free.calibration.site)
    try:
        hinted = attempt(hints)
    except Unsuited as why:
        raise _refusal(far or [f"with the hints {why}"]) from why
    if hinted.named < (1 - (FAR_HINT_COST if far else HINT_COST)) * free.named:
        cost = f"the site names {hinted.named:.0%} of the best beams with hints, and {free.named:.0%} without"
        raise _refusal([*far, cost])
    if unmet := hints.contradicted(hinted.calibration.site):
        raise _refusal(far or unmet)
    return hinted


def check_plausible(found: Calibration, hints: Hints) -> None:
    """Raises `Unsuited` for what no street has. What a hint states is taken on trust."""
    site, claims = found.site, []
    if "size_m" not in hints.street:
        shares = np.bincount(found.seen.kind, minlength=len(site.street.size_m)) / len(found.seen.kind)
        for size_m in site.street.size_m[shares >= min(COMMON_SHARE, shares.max())]:
            for value_m, (word, bounds_m) in zip(size_m, VEHICLE_M.items(), strict=True):
                claims.append((f"its usual vehicle {value_m:.1f} m {word}", value_m, bounds_m))
    for camera, hint in zip(site.cameras, hints.poses(site.cameras), strict=True):
        if np.isnan(hint[2]):
            up_m = pose_of(camera)[2]
            claims.append((f"camera {camera.name} {up_m:.1f} m up", up_m, CAMERA_UP_M))
    if np.isnan(hints.array[2]):
        up_m = site.array.position_m[2]
        claims.append((f"the array {up_m:.1f} m up", up_m, ARRAY_UP_M))
    absurd = [claim for claim, value_m, (least_m, most_m) in claims if not least_m <= value_m <= most_m]
    if absurd:
        raise Unsuited(
            f"the best fit is implausible, with {' and '.join(absurd)}. If that is so, state it with --site"
        )


def _named_by_gps(footage: Footage) -> FloatArray:
    """For each sample, 1 if its best beam is the commonest at the nearest fixes of other passes."""
    served = np.flatnonzero(footage.beam >= 0)
    ranks = np.arange(1, min(NEAREST, len(served)) + 1)
    nearest = served[KDTree(footage.gps_m[served]).query(footage.gps_m, ranks)[1]]
    other = footage.track[nearest] != footage.track[:, None]
    rank = other.cumsum(1)
    votes = np.zeros((len(nearest), footage.beam.max() + 1))
    # The nearer fix breaks a tie.
    weights = (other & (rank <= VOTERS)) * (1 - 1e-3 * rank)
    np.add.at(votes, (np.arange(len(nearest))[:, None], footage.beam[nearest]), weights)
    return np.asarray(votes.argmax(1) == footage.beam, np.float64)


def _refusal(contradictions: list[str]) -> InputError:
    return InputError(
        f"the recording contradicts --site: {'; '.join(contradictions)}. Correct the hint, or leave it out"
    )

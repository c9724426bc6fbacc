"""The site that a model is trained for: surveyed where a dataset has the truth, and otherwise estimated."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from semcom.beam.methods.scene.boxed import PLANE_SIZE
from semcom.beam.sensing.replay import Replay
from semcom.errors import require
from semcom.plots import site as plots
from semcom.plots.style import save
from semcom.site.site import Site
from semcom_train.beam.survey import survey
from semcom_train.site.calibration import Calibration, Unsuited
from semcom_train.site.footage import Footage, turned
from semcom_train.site.hints import Hints
from semcom_train.site.judging import fit_site

DRAWING = "site.png"


@dataclass(frozen=True)
class Siting:
    site: Site | None = None
    reasons: list[str] = field(default_factory=list)  # for the user
    figure: Figure | None = None

    def draw(self, folder: Path) -> None:
        """Also for a model that does without the site, since the drawing shows what went wrong."""
        if self.figure:
            save(self.figure, folder / DRAWING)


def find(replay: Replay, sequences: list[int], known: Path | None, seed: int, needed: bool = False) -> Siting:
    """Only if it is `needed` is a site estimated from boxes, and a recording that cannot tell it refused."""
    config, dataset = replay.config, replay.dataset
    seen_by = {"masks", "box"} if needed else {"masks"}
    if "position" not in config.inputs or not seen_by & set(config.inputs):
        require(
            not known,
            "a site is estimated from positions and masks, or boxes with --method scene: "
            "give --segmenter, or leave out --site",
        )
        return Siting()
    site = None if known else survey(replay, sequences)
    if site:
        return Siting(site, ["The site is taken from the simulator's truth."])
    hints = Hints.read(known.expanduser(), config.cameras, config.beams) if known else Hints()
    codebook = dataset.description.codebook
    elements = codebook.elements if codebook else None
    config = replace(config, cameras=tuple(replace(c, size=c.size or PLANE_SIZE) for c in config.cameras))
    try:
        judged = fit_site(Footage.read(replay, sequences), config, hints, seed, elements)
    except Unsuited as why:
        doubt = f" A wrong hint in {known} may be the cause." if known else ""
        require(not needed, f"the site cannot be estimated: {why}.{doubt} Leave out --method to try another")
        return Siting(reasons=[f"The site cannot be estimated: {why}.{doubt}"])
    fit = judged.calibration
    street = fit.site.street
    found = (
        f"Estimated the site, drawn in {DRAWING}. Lanes: {len(street.lane_y_m)}. "
        f"Kinds of vehicle: {len(street.size_m)}. GPS error: {street.gps_error_m[0]:.1f} m. "
        f"Outlines miss their masks by {fit.edge_error_pixels:.1f} pixels. {judged}"
    )
    return Siting(fit.site, [found, _lenses_and_clocks(fit.site)], _drawn(replay, fit))


def _lenses_and_clocks(site: Site) -> str:
    def shown(value: float) -> str:
        return f"{round(value, 2) + 0.0:.2f}"  # adding zero turns -0.0 into 0.0

    cameras = [
        f"Camera {each.name}: barrel distortion {shown(each.barrel)}, {shown(each.delay_s)} s behind the GPS."
        for each in site.cameras
    ]
    return " ".join([*cameras, f"The GPS is {shown(site.gps_delay_s)} s behind the sweeps."])


def _drawn(replay: Replay, fit: Calibration) -> Figure:
    """On a busy frame. Its masks stand in for a picture that the dataset lacks."""
    footage, seen, views = fit.footage, fit.seen, fit.views
    frame = int(np.argmax(np.bincount(seen.frame, minlength=len(views.live)) * views.live.sum(1)))
    observed, pictures = replay.dataset.observed(int(footage.source[frame, 0])), []
    for own, (camera, shot) in enumerate(zip(replay.cameras, views.shot[frame], strict=True)):
        filmed = camera is not None and views.live[frame, own]
        image = observed.image(camera or 0, int(footage.source[shot, 1])) if filmed else None
        pictures.append(footage.planes[shot, own] * filmed if image is None else image)
    gps_m = turned(footage.gps_m[footage.frame == frame], -fit.site.street_heading_deg)
    return plots.fit(fit.site, pictures, views.shown(seen)[seen.frame == frame], gps_m)

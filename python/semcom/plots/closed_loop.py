"""The figures of `beam demo`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from semcom.beam.simulation.closed_loop import Run, net_rate
from semcom.plots.dashboard import Dashboard, View
from semcom.plots.style import PALETTE, panels

ANIMATION_STEP_S = 0.1
MAX_PICTURES = 300
PANELS = {
    "rate_ratio": ("Rate, of the oracle's", "{:.1%}"),
    "probes_per_slot": ("Probes a slot", "{:.2f}"),
    "outage_s": ("Outage, over all users [s]", "{:.2f}"),
}


def comparison(summary: Mapping[str, Mapping[str, Any]], labels: Mapping[str, str], setting: str) -> Figure:
    figure, grid = panels(len(PANELS), size=(3.7, 2.8), sharey=True)
    colours = [PALETTE[0] if name in ("semantic", "over_link") else "0.7" for name in summary]
    for axes, (key, (title, form)) in zip(grid, PANELS.items(), strict=True):
        values = [figures[key] or 0 for figures in summary.values()]
        bars = axes.barh([labels[name] for name in summary], values, color=colours)
        axes.bar_label(bars, [form.format(value) for value in values], padding=3)
        axes.set(title=title, xlim=(0, 1.25 * max(values) or 1))
        axes.grid(False, axis="y")
    grid[0].set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
    grid[0].invert_yaxis()
    figure.suptitle(f"The closed loop on a simulated street, with {setting}")
    return figure


def pictures(run: Run, probes: int) -> tuple[Iterator[Image.Image], float]:
    """The frames of an animation, and the time from each to the next. `probes` is the budget a slot."""
    step = max(round(ANIMATION_STEP_S / run.scene.frame_s), 1)
    return _pictures(
        run, range(0, len(run.scene.time_s), step)[:MAX_PICTURES], probes
    ), step * run.scene.frame_s


def _pictures(run: Run, frames: range, probes: int) -> Iterator[Image.Image]:
    """It stays with a user until that one leaves, then takes one with many beams and a warning to come."""
    scene, user = run.scene, ""
    about, observed = scene.dataset.description, scene.observed
    dashboard = Dashboard(scene.array, scene.codebook, about.street, about.simulated, "from position alone")
    warned = np.array([run.slots[sample]["warning"] for sample in range(len(scene.user))], bool)

    def interest(sample: int) -> int:
        coming = sample + np.flatnonzero(scene.user[sample:] == scene.user[sample])
        warns = np.diff(warned[coming].astype(int)).max(initial=0)
        return int(len(np.unique(run.beams["oracle"][coming])) * (1 + warns))

    for frame in frames:
        samples = scene.samples(frame)
        view = View(float(scene.time_s[frame]), masks=run.masks.get(frame, {}))
        images = {camera.name: observed.image(n, frame) for n, camera in enumerate(about.cameras)}
        view.images = {name: image for name, image in images.items() if image is not None}
        if samples:
            user = user if user in samples else max(samples, key=lambda each: interest(samples[each]))
            view.prediction, view.slot = run.predictions.get(samples[user]), run.slots[samples[user]]
            sample = samples[user]
            own = np.flatnonzero(scene.user[: sample + 1] == scene.user[sample]).tolist()
            past = [run.slots[each] for each in own if run.slots[each].get("rate") is not None]
            view.rates = [(slot["time_s"], slot["rate"], slot["oracle_rate"]) for slot in past]
            view.rival_rates = [
                net_rate(scene.rate[slot["sample"]], run.beams["position"][slot["sample"]], probes)
                for slot in past
            ]
            view.marks = scene.boxes(sample)
        if observed.position_m is not None:
            view.positions_m = {each: observed.position_m[sample] for each, sample in samples.items()}
        view.vehicles = scene.vehicles(frame)
        yield dashboard.draw(view)

"""One frame of a dataset: cameras and labels, the street from above, and the beams."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from semcom.array_types import FloatArray, IntArray
from semcom.datasets import OUTAGE, UNLABELLED, Dataset, Episode, Observed, Truth
from semcom.datasets.episode import picture
from semcom.errors import require
from semcom.plots import overhead
from semcom.plots.labels import class_colours
from semcom.plots.style import PALETTE, plain

WIDTH = 13.0  # inches
MAX_CAMERAS = 4
MAX_USERS = 6


@dataclass(frozen=True)
class _Moment:
    dataset: Dataset
    observed: Observed
    truth: Truth
    frame: int
    samples: IntArray  # those drawn, in the colours of PALETTE

    def label(self, sample: int) -> str:
        user = 0 if self.observed.user is None else int(self.observed.user[sample])
        names, beam, blocked = self.dataset.description.users, self.truth.beam, self.truth.blocked
        text = f"user {plain(names[user][:20]) if 0 <= user < len(names) else user}"
        if beam is not None and beam[sample] >= OUTAGE:
            text += ", outage" if beam[sample] == OUTAGE else f", beam {beam[sample]}"
        return text + (", blocked" if blocked is not None and blocked[sample] == 1 else "")


def draw(dataset: Dataset, sequence: int | None = None, frame: int | None = None) -> Figure:
    """By default the first sequence, at a frame with many users, some of them blocked."""
    require(dataset.sequences, f"{dataset.folder} has no sequence yet")
    sequence = dataset.sequences[0] if sequence is None else sequence
    episode = dataset.episode(sequence)
    observed, truth, about = episode.observed, episode.truth, dataset.description
    frame = _telling_frame(episode) if frame is None else frame
    require(frame < observed.frames, f"sequence {sequence} has {observed.frames} frames, counted from 0")
    samples = np.flatnonzero(observed.frame == frame)
    if truth.blocked is not None and len(samples) > MAX_USERS:
        blocked_first = samples[np.argsort(truth.blocked[samples] != 1, kind="stable")]
        samples = np.union1d(blocked_first[: MAX_USERS // 2], blocked_first[-MAX_USERS // 2 :])
    moment = _Moment(dataset, observed, truth, frame, samples[:MAX_USERS])

    views = _views(moment)
    columns = min(len(views), 4)
    view_rows = -(-len(views) // 4)
    shape = max((pixels.shape[0] / pixels.shape[1] for _, _, pixels in views), default=0)
    heights = [5.0]
    if views:
        heights.insert(0, view_rows * (min(WIDTH / columns * shape, 3.2) + 0.35) + 0.4)
    figure = Figure(figsize=(WIDTH, sum(heights) + 0.3), layout="constrained")
    origin = "simulated" if about.simulated else "measured"
    name, title = plain(dataset.folder.resolve().name), plain(about.sequences[sequence][:40])
    figure.suptitle(f"{name} ({origin}): sequence {sequence}, named “{title}”, frame {frame}")
    parts = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    if views:
        _draw_views(parts[0], moment, views, view_rows, columns)
    _draw_radio(parts[-1], moment)
    return figure


def _telling_frame(episode: Episode) -> int:
    observed, blocked = episode.observed, episode.truth.blocked
    frames = max(observed.frames, 1)
    score = np.minimum(np.bincount(observed.frame, minlength=frames), MAX_USERS)
    if blocked is not None:
        score += MAX_USERS * (np.bincount(observed.frame[blocked == 1], minlength=frames) > 0)
    best = np.flatnonzero(score == score.max())
    return int(best[len(best) // 2])


def _views(moment: _Moment) -> list[tuple[int, str, Any]]:
    """Camera, title and pixels of each image and label map."""
    views: list[tuple[int, str, Any]] = []
    for index, camera in enumerate(moment.dataset.description.cameras[:MAX_CAMERAS]):
        labelled = moment.truth if picture(moment.truth.labels, index, moment.frame) else moment.observed
        image, labels = moment.observed.image(index, moment.frame), labelled.label_map(index, moment.frame)
        if image is not None:
            views.append((index, camera.name, image))
        if labels is not None:
            views.append((index, f"{camera.name}: labels", labels))
        boxed = moment.observed.box is not None or moment.observed.detections is not None
        if image is None and labels is None and index == 0 and boxed:
            views.append((index, f"{camera.name}: box, with no image", np.full((9, 16, 3), 235, np.uint8)))
    return views


def _draw_views(
    part: Any, moment: _Moment, views: list[tuple[int, str, Any]], rows: int, columns: int
) -> None:
    classes = moment.dataset.description.classes
    colours = class_colours(classes)
    boxes = moment.truth.box if moment.observed.box is None else moment.observed.box
    found = moment.observed.detections
    shown: set[int] = set()
    for place, (camera, title, pixels) in enumerate(views):
        axes = part.add_subplot(rows, columns, place + 1, title=plain(title[:40]), xticks=[], yticks=[])
        if pixels.ndim == 2:
            shown.update(np.unique(pixels).tolist())
            pixels = colours[np.minimum(pixels, UNLABELLED)]
        axes.imshow(pixels, extent=(0, 1, 1, 0), aspect=pixels.shape[0] / pixels.shape[1])
        for box in () if found is None else found[moment.frame, camera]:
            axes.add_patch(Rectangle(box[:2], *(box[2:] - box[:2]), fill=False, ec="0.3", lw=1))
        for colour, box in zip(PALETTE, () if boxes is None else boxes[moment.samples, camera], strict=False):
            for edge, width in (("white", 2.6), (colour, 1.4)):
                axes.add_patch(Rectangle(box[:2], *(box[2:] - box[:2]), fill=False, ec=edge, lw=width))
    keys = [
        Patch(fc=colours[v], ec="0.6", label=plain(classes[v][:20]))
        for v in sorted(shown)
        if v < len(classes)
    ]
    if keys:
        part.legend(
            handles=keys[:24],
            loc="outside lower center",
            ncols=12,
            frameon=False,
            fontsize="small",
            columnspacing=1,
            handlelength=1.2,
        )


def _draw_radio(part: Any, moment: _Moment) -> None:
    truth = moment.truth
    values, unit = truth.rate, "Rate (bit/s/Hz)"
    if values is None and truth.power is not None:
        values, unit = 10 * np.log10(np.where(truth.power > 0, truth.power, np.nan)), "Power (dB)"
    placed = truth.position_m is not None or moment.observed.position_m is not None
    right = [] if values is None else ["now"]
    if truth.beam is not None and len(moment.samples) > 0:
        right.append("track")
    layout = [["above", name] if placed else [name] for name in right] or [["above"]]
    grid = part.subplot_mosaic(layout, width_ratios=[1.6, 1][: len(layout[0])])
    if "above" in grid:
        episode = Episode(moment.observed, truth)
        overhead.draw(grid["above"], moment.dataset, episode, moment.frame, moment.samples)
    if values is not None:
        axes = grid["now"]
        for colour, sample in zip(PALETTE, moment.samples, strict=False):
            axes.plot(values[sample], color=colour, lw=1.2, label=moment.label(sample))
        axes.set(title="Every beam in this frame", xlabel="Beam", ylabel=unit, xmargin=0)
        if len(moment.samples):
            axes.legend(fontsize="x-small", ncols=2, loc="upper center", frameon=False, columnspacing=1)
            low, high = axes.get_ylim()
            axes.set_ylim(low, high + 0.13 * (high - low) * -(-len(moment.samples) // 2))
    if "track" in grid:
        _draw_tracks(grid["track"], moment, values, unit)


def _draw_tracks(axes: Any, moment: _Moment, values: FloatArray | None, unit: str) -> None:
    """The best beam of the frame's users through the sequence, over every beam's value for a lone user."""
    observed, beam, blocked = moment.observed, moment.truth.beam, moment.truth.blocked
    assert beam is not None
    times = observed.frame_time_s
    when = np.arange(observed.frames) if times is None else times - times[0]
    users = np.zeros(len(observed), int) if observed.user is None else observed.user
    for colour, sample in zip(PALETTE, moment.samples, strict=False):
        own = np.flatnonzero(users == users[sample])
        x, y = when[observed.frame[own]], np.where(beam[own] >= 0, beam[own], np.nan)
        if values is not None and len(moment.samples) == 1 and len(own) > 1:
            mesh = axes.pcolormesh(
                x, np.arange(values.shape[1]), values[own].T, cmap="Greys", rasterized=True
            )
            axes.figure.colorbar(mesh, ax=axes, label=unit)
        hidden = np.zeros(len(own), bool) if blocked is None else blocked[own] == 1
        axes.plot(x[~hidden], y[~hidden], ".", color=colour, ms=4)
        axes.plot(x[hidden], y[hidden], "x", color=colour, ms=4, mew=0.8)
    axes.axvline(when[moment.frame], color="0.5", lw=0.8)
    axes.set(
        title="Best beam through the sequence" + (" (× blocked)" if blocked is not None else ""),
        xlabel="Frame" if times is None else "Time (s)",
        ylabel="Beam",
        ylim=(-1, moment.dataset.description.beams),
    )

"""The replayed loop's loss against its probes and against its latency."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from semcom.beam.replayed_loop import TITLES
from semcom.plots.style import panels, plain

LEAST_DB = 0.002  # a loss of 0 has no place on the scale

Loop = Mapping[str, Any]


def losses(title: str, loop: Loop) -> Figure:
    """Of one dataset's `closed_loop`, against both, with 95% intervals."""
    figure, (by_probes, by_latency) = panels(2, 1, (5.2, 3.8))
    _draw_probes(by_probes, title, loop)
    _draw_latency(by_latency, title, loop)
    return _with_legend(figure, by_latency)


def loss_against_probes(loops: Mapping[str, Loop]) -> Figure:
    """A panel for each dataset's `closed_loop`, with 95% intervals."""
    return _for_each(loops, _draw_probes)


def loss_against_latency(loops: Mapping[str, Loop]) -> Figure:
    """A panel for each dataset's `closed_loop`, with 95% intervals."""
    return _for_each(loops, _draw_latency)


def _for_each(loops: Mapping[str, Loop], draw: Callable[[Axes, str, Loop], None]) -> Figure:
    columns = min(len(loops), 2)
    figure, grid = panels(columns, -(-len(loops) // columns), (5.2, 3.6))
    for axes, (title, loop) in zip(grid, loops.items(), strict=False):
        draw(axes, title, loop)
    for axes in grid[len(loops) :]:
        axes.set_visible(False)
    return _with_legend(figure, grid[0])


def _draw_probes(axes: Axes, title: str, loop: Loop) -> None:
    _draw(axes, loop.get("curve", [loop]), "probes", "Probes a slot")
    axes.set_title(f"{plain(title)}, latency {loop['latency_s']:g} s")


def _draw_latency(axes: Axes, title: str, loop: Loop) -> None:
    _draw(axes, loop.get("latency_curve", [loop]), "latency_s", "Latency [s]")
    axes.set_title(f"{plain(title)}, {loop['probes']} probe{'s' if loop['probes'] > 1 else ''}")


def _draw(axes: Axes, curve: Sequence[Loop], key: str, label: str) -> None:
    """A policy has one colour in every panel. A full sweep is drawn only where it loses anything."""
    for colour, (name, title) in enumerate(TITLES.items()):
        points = [each for each in curve if each.get(name, {}).get("power_loss_db") is not None]
        if name == "sweep":
            points = [each for each in points if each["latency_s"]]
        if not points:
            continue
        along, loss_db = [each[key] for each in points], [each[name]["power_loss_db"] for each in points]
        spans = [
            each[name]["intervals"].get("power_loss_db", [each[name]["power_loss_db"]] * 2) for each in points
        ]
        axes.plot(
            along, np.maximum(loss_db, LEAST_DB), "o-", color=f"C{colour}", label=title, zorder=9 - colour
        )
        axes.fill_between(along, *np.maximum(spans, LEAST_DB).T, color=f"C{colour}", alpha=0.12, lw=0)
    axes.set(xticks=[each[key] for each in curve], yscale="log")
    axes.set(xlabel=label, ylabel="Mean loss against the best beam [dB]")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    columns = 3 if figure.get_figwidth() > 8 else 1
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns, frameon=False)
    return figure

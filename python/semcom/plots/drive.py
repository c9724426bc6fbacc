"""Figures of a drive through the link."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from semcom.link.sinks.history import History
from semcom.plots.style import PALETTE, panels, plain

BANDS = 16


def readings(histories: Mapping[str, History]) -> Figure:
    """A panel for each drive: what was sent, what was received, the track, and the bursts lost."""
    single = len(histories) == 1
    columns = min(len(histories), 4)
    figure, grid = panels(
        columns, -(-len(histories) // columns), (9.0, 4.2) if single else (3.3, 3.2), sharey=True
    )
    while len(grid) > len(histories):
        grid.pop().remove()
    legend: dict[str, Any] = {}
    for axes, (name, history) in zip(grid, histories.items(), strict=True):
        sent, received, tracked = history.sent[:, 0], history.received[:, 0], history.tracked[:, 0]
        axes.plot(sent, color="0.75", linewidth=4, label="sent")
        axes.plot(received, ".", color=PALETTE[0], markersize=2.5, label="received")
        if np.isfinite(tracked).any():
            axes.plot(tracked, color=PALETTE[1], linewidth=1.2, label="tracked")
        if len(lost := np.flatnonzero(np.isnan(received))):
            axes.plot(lost, sent[lost], "kx", markersize=4, label="lost")
        axes.set(title=plain(name), xlabel="Reading")
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    grid[0].set_ylabel(plain(history.axes[0].label))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False, markerscale=2)
    return figure


def errors(groups: Mapping[str, Mapping[str, History]], step_m: float) -> Figure:
    """A panel for each group: the share of wrong readings in bands of distance."""
    figure, grid = panels(len(groups), sharey=True)
    colours: dict[str, str] = {}
    for axes, (title, histories) in zip(grid, groups.items(), strict=True):
        for name, history in histories.items():
            heard = np.isfinite(history.received[:, 0])
            gaps_m = history.sent[heard, 0]
            wrong = np.abs(history.received[heard, 0] - gaps_m) > 0.501 * step_m
            counts, edges = np.histogram(gaps_m, BANDS)
            shares = np.histogram(gaps_m[wrong], edges)[0] / np.maximum(counts, 1)
            colour = colours.setdefault(name, PALETTE[len(colours) % len(PALETTE)])
            axes.plot(
                (edges[1:] + edges[:-1]) / 2, shares, "o-", color=colour, markersize=3, label=plain(name)
            )
        axes.set(title=title, xlabel="Distance [m]")
        axes.legend(frameon=False)
    grid[0].set_ylabel("BLER")
    return figure

"""Positions through the link, in the plane."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from semcom.link.codecs.position.measure import NEAR_M
from semcom.link.sinks.history import History
from semcom.plots.style import PALETTE, panels, plain


def readings(histories: Mapping[str, History]) -> Figure:
    """Where the senders were and were heard, and the share of readings within each error, losses counted."""
    figure, (plane, errors) = panels(2, size=(5.2, 4.8))
    sent = np.concatenate([each.sent for each in histories.values()])
    given = np.isfinite(sent).all(1)
    plane.plot(*sent.T, ".", color="0.8", markersize=7, label="sent")
    received = np.concatenate([each.received for each in histories.values()])
    tracked = np.concatenate([each.tracked for each in histories.values()])
    if (lost := given & np.isnan(received[:, 0])).any():
        plane.plot(*sent[lost].T, "kx", markersize=4, label="lost", zorder=3)
    for name, heard, colour, size in (
        ("received", received, PALETTE[0], 2.5),
        ("tracked", tracked, PALETTE[1], 1),
    ):
        if np.isfinite(heard).any():
            plane.plot(*heard.T, ".", color=colour, markersize=size, label=name)
            miss_m = np.sort(np.hypot(*(heard - sent)[given].T))
            errors.semilogx(miss_m, np.arange(1, len(miss_m) + 1) / len(miss_m) * 100, color=colour)
    plane.plot(0, 0, "^", color=PALETTE[2], markersize=7, label="receiver")
    x_axis, y_axis = next(iter(histories.values())).axes
    plane.set(xlabel=plain(x_axis.label), ylabel=plain(y_axis.label))
    plane.set_aspect("equal", "datalim")
    errors.axvline(NEAR_M, color="0.5", linestyle=":")
    errors.set(xlabel="Error [m]", ylabel="Readings within it, of those sent [%]", ylim=(0, 101))
    figure.legend(loc="outside lower center", ncols=5, frameon=False, markerscale=2)
    return figure

"""Simulated drives and a symbol-level link, for the tracker's tests and its benchmark."""

import numpy as np

from semcom.link.decoder import Decoder
from semcom.link.model import LinkModel
from semcom.link.tracker import Tracker

INTERVAL_S = 0.1
MODEM_LOSS_DB = 0.5  # noise that the decoder is not told about
BEFORE, AFTER = 20, 6  # readings on either side of a cut-in


def waves(readings, rng, centre_m=200.0, interval_s=INTERVAL_S):
    """A gap that swings by up to 40 m, and its exact closing speed. Unlike the filter's own motion model."""
    amplitude_m = np.array([22, 12, 5, 1, 0.15])
    rate = 2 * np.pi / (np.array([170, 61, 23, 9, 4]) * rng.uniform(0.8, 1.2, 5))
    angle = np.arange(readings)[:, None] * interval_s * rate + rng.uniform(0, 2 * np.pi, 5)
    return centre_m + np.sin(angle) @ amplitude_m, -np.cos(angle) @ (amplitude_m * rate)


def cut_ins(count, rng, nearest_m=150.0, farthest_m=255.0):
    """(count, BEFORE + AFTER) gaps. In each row another car appears, 20 m or more nearer."""
    old_m = rng.uniform(nearest_m + 20, farthest_m, (count, 1))
    new_m = rng.uniform(nearest_m, old_m - 20)
    time_s = np.arange(-BEFORE, AFTER) * INTERVAL_S
    old_m_s, new_m_s = rng.normal(0, 1, (count, 1)), rng.normal(0, 2, (count, 1))
    return np.clip(np.where(time_s < 0, old_m + old_m_s * time_s, new_m + new_m_s * time_s), 1, 256)


def errors_after_cut_ins(gaps_m, track_m):
    """(count, 2): the error at the first and second reading received. `track_m` is NaN where one was lost."""
    errors_m = np.abs(np.reshape(track_m, gaps_m.shape) - gaps_m)[:, BEFORE:]
    return np.take_along_axis(errors_m, np.argsort(np.isnan(errors_m), 1, kind="stable")[:, :2], 1)


def posteriors(gaps_m, rng, model="robust"):
    model = LinkModel.load(model)
    budget, sent = model.config.budget, model.constellation[model.config.quantise(gaps_m)]
    link_snr_db = budget.draw_snr_db(gaps_m, rng)
    variance = budget.noise_variance(link_snr_db)
    noise = rng.standard_normal(sent.shape) + 1j * rng.standard_normal(sent.shape)
    received = sent + noise * np.sqrt(variance[:, None] * 10 ** (MODEM_LOSS_DB / 10) / 2)
    return Decoder(model).decode(received, -10 * np.log10(variance), link_snr_db, posterior=True).posterior


def follow(gaps_m, rng, lost=0.01, model="robust", interval_s=INTERVAL_S):
    """Track, closing speed, uncertainty and the untracked distance for each gap; NaN where it was lost."""
    gaps_m, distances_m = np.ravel(gaps_m), LinkModel.load(model).config.distances_m
    kept = np.flatnonzero(rng.random(len(gaps_m)) >= lost)
    posterior = posteriors(gaps_m[kept], rng, model)
    track = Tracker(distances_m, interval_s).push(posterior, np.diff(kept, prepend=-1))
    result = np.full((4, len(gaps_m)), np.nan)
    result[:3, kept] = track.track_m, track.closing_speed_m_s, track.uncertainty_m
    result[3, kept] = distances_m[posterior.argmax(1)]
    return result


def rms(values):
    return float(np.sqrt(np.nanmean(np.square(values))))

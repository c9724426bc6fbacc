"""One user on a line of narrow beams, with a rough GPS and cameras that fail for a while."""

import json
from dataclasses import replace

import numpy as np
import pytest

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft
from semcom.beam.control.inbox import Inbox
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.station import Station
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.instant import Instant
from semcom.beam.messages.prediction import PredictionMessage, messages, parse
from semcom.beam.patterns import of_codebook
from semcom.beam.predictor import Predictor
from semcom.errors import InputError

BEAMS, FAILS_S, MENDS_S, END_S = 32, 5.0, 13.0, 21.0
CODEBOOK = dft(BEAMS)


def around(sine, deviation):
    """A prediction of this direction."""
    sines = np.linspace(-1, 1, 801)
    best = CODEBOOK.gains(LinearArray(BEAMS), sines).argmax(1)
    pdf = np.bincount(best, np.exp(-0.5 * ((sines - sine) / deviation) ** 2), BEAMS)
    beams = np.argsort(-pdf)[:8]
    return PredictionMessage(beams, pdf[beams] / pdf.sum())


def drive(slot_s, probes, error=0.0, sent=PredictionMessage.with_fallback):
    """Between `FAILS_S` and `MENDS_S` the cameras are off by `error`, in sine, with as much confidence."""
    rng, inbox, said, now = np.random.default_rng(0), Inbox(BEAMS), [], {}
    array = SteeredArray(BEAMS, lambda beam: None, lambda: now["power"][array.beam])
    array.patterns, inbox.accuracy.say = of_codebook(CODEBOOK), said.append
    station, log, gps_error = Station(inbox, array, ControlSettings(probes, timeout_s=1)), [], 0.0
    for time_s in np.arange(0, END_S, slot_s):
        sine, gps_error = 0.6 * np.sin(0.6 * time_s), 0.8 * gps_error + rng.normal(0, 0.04)
        now["power"] = 1 + 1e3 * CODEBOOK.gains(LinearArray(BEAMS), np.array([sine]))[0]
        seen = sine + rng.normal(0, 0.01) + error * (FAILS_S <= time_s < MENDS_S)
        inbox.put(sent(replace(around(seen, 0.015), cameras=True), around(sine + gps_error, 0.07)).encode())
        log.append(station.serve(time_s)[0] | {"best": now["power"].argmax()})
    keys = "time_s", "predicted", "best", "cameras", "accuracy", "fallback"
    return {key: np.array([line[key] for line in log]) for key in keys}, said, station.summary()


@pytest.mark.parametrize(("slot_s", "probes", "error"), [(0.05, 2, 0.25), (0.1, 3, 0.12), (0.2, 2, 0.3)])
def test_it_falls_back_within_five_seconds_says_so_and_returns(slot_s, probes, error):
    log, said, summary = drive(slot_s, probes, error)
    fell_s, returned_s = log["time_s"][1:][np.diff(log["fallback"])]
    assert FAILS_S <= fell_s < FAILS_S + 5 and MENDS_S <= returned_s < MENDS_S + 5
    assert ["worse" in said[0], "again" in said[1], summary["fallbacks"]] == [True, True, 1]
    assert (log["cameras"][1:] != log["fallback"][:-1]).all()
    assert log["accuracy"][log["time_s"] < MENDS_S][-1] < 0.3 < 0.7 < log["accuracy"][-1]


def test_sound_cameras_are_kept_and_their_accuracy_is_the_true_one():
    log, said, summary = drive(0.1, 3)
    assert not said and summary["fallback_share"] == 0
    assert summary["accuracy"] == pytest.approx(np.mean(log["predicted"] == log["best"]), abs=0.05)
    assert summary["position_accuracy"] < 0.5 < 0.8 < summary["accuracy"]


def test_a_sender_with_no_fallback_is_scored_and_kept():
    log, said, summary = drive(0.1, 3, 0.25, sent=lambda own, other: own)
    assert not said and summary["position_accuracy"] is None and log["cameras"].all()
    assert log["accuracy"][log["time_s"] < MENDS_S][-1] < 0.3


def test_blockage_is_warned_of_by_whichever_is_trusted():
    inbox, warned = Inbox(BEAMS), []
    inbox.announce, inbox.accuracy.fallen_back = warned.append, True
    for user, (own, other) in enumerate([(0.9, 0.1), (0.1, 0.9)]):
        lists = {"blockage": [own], "fallback_beams": [4], "fallback_blockage": [other]}
        inbox.put(json.dumps({"beams": [3], "user": user, **lists}).encode())
    assert [each.user for each in warned] == [1]


def test_a_fallback_is_checked_as_the_rest_is():
    inbox = Inbox(BEAMS)
    inbox.put(b'{"beams": [3], "fallback_beams": [32]}')
    assert inbox.counts["out_of_range"] == 1
    with pytest.raises(InputError, match="fallback_probabilities must give one number for each"):
        parse({"beams": [3], "fallback_beams": [1], "fallback_probabilities": [0.5, 0.2]})


@pytest.mark.slow
def test_a_model_of_cameras_sends_what_it_would_say_without_them():
    seeing, blind, masks = Predictor("street"), Predictor("street"), [np.zeros((1, 160, 320), bool)] * 2
    for time_s in (0.0, 0.1, 0.2):
        instant = Instant(time_s, ["car"], np.array([[3 + 8 * time_s, 10.5]]))
        (sent,) = messages(seeing.step(replace(instant, masks=masks), ahead_s=0.2), seeing.model)
        (alone,) = messages(blind.step(instant, ahead_s=0.2), blind.model)
    assert sent.cameras and alone.now_beams and not alone.fallback_beams
    assert parse(sent.encode()).fallback() == alone

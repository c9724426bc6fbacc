import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.beam.array import LinearArray
from semcom.beam.codebook import Codebook, dft, steered
from semcom.beam.control.blockage import BlockageWatch
from semcom.beam.control.inbox import Inbox
from semcom.beam.instant import Instant
from semcom.beam.messages.prediction import PredictionMessage, codebook_id, messages, parse
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor
from semcom.errors import InputError

FULL = PredictionMessage((3, 4), (0.5, 0.25), 1.5, "bus", (0.0, 0.75), 0.1, True, 8, "abc")
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)


def survives(frame):
    """Either it is refused, or it is safe to act on and to pass on."""
    try:
        message = parse(frame)
    except InputError:
        return
    assert all(type(beam) is int and 0 <= beam < 4096 for beam in message.beams)
    assert parse(message.encode()) == message


def test_only_beams_are_needed_and_unknown_keys_are_passed_over():
    assert parse(b'\t{"beams": [2.0, 1], "colour": "red", "user": null}') == PredictionMessage((2, 1))
    assert parse(FULL.encode()) == FULL


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"beams": []},
        {"beams": [-1, 0]},
        {"beams": [1, 1]},
        {"beams": [1.5, 2]},
        {"beams": [True, 2]},
        {"probabilities": [0.9, 0.9]},
        {"probabilities": [0.1]},
        {"blockage": [float("nan")]},
        {"time_s": float("inf")},
        {"user": "a\nb"},
        {"slot_s": 0},
    ],
)
def test_a_bad_field_is_refused_by_name(change):
    with pytest.raises(InputError, match=next(iter(change))):
        parse(json.dumps(json.loads(FULL.encode()) | change).encode())


@given(st.dictionaries(st.sampled_from([*vars(FULL), "version"]), ANYTHING, max_size=2))
def test_any_value_in_any_field(changes):
    survives(json.dumps(json.loads(FULL.encode()) | changes).encode())


@given(st.sampled_from([b"", b"\t\x07", b"\t\x07\x02\x00\x05beams", b'{"beams":']), st.binary(max_size=40))
def test_any_bytes(start, rest):
    survives(start + rest)


@pytest.mark.parametrize(
    "frame",
    [
        b"[" * 100_000,
        b"\x07" * 100_000,
        b"\t\x07\x02\x00\x05beams\x08\xff\xff\xff\xff",
        b"\t\x07\x02\x00\x05beams\x0a\x09\xff\xff\xff\xff\x01\x00",
        b'{"beams": [1]}' + b" " * 300_000,
    ],
    ids=["deep JSON", "deep PMT", "long vector", "long uniform vector", "large"],
)
def test_depth_and_claimed_lengths_are_bounded(frame):
    with pytest.raises(InputError):
        parse(frame)


def test_gnu_radios_own_serialisation_is_read():
    pmt = pytest.importorskip("pmt")
    items = json.loads(FULL.encode())
    vectors = {"beams": np.int32([3, 4]), "probabilities": np.float32([0.5, 0.25]), "blockage": (0.0, 0.75)}
    for value in (pmt.to_pmt(items), pmt.to_pmt(items | vectors)):
        assert parse(pmt.serialize_str(value)) == FULL
        assert parse(pmt.serialize_str(pmt.cons(value, pmt.make_u8vector(2, 0)))) == FULL
    frame = pmt.serialize_str(value)
    for place in range(len(frame)):
        survives(frame[:place])
        for byte in (0, 7, 8, 255):
            survives(frame[:place] + bytes([byte]) + frame[place + 1 :])


def test_a_codebooks_id_follows_its_beams_and_not_their_storage():
    weights = dft(64).weights
    same = (weights * np.exp(1j * np.arange(64))[:, None]).astype(np.complex64)
    others = [weights[::-1], weights.conj(), np.roll(weights, 1, 0), dft(32, 2).weights]
    others.append(steered(LinearArray(), np.linspace(-45, 45, 64)).weights)
    assert codebook_id(Codebook(same)) == codebook_id(dft(64))
    assert len({codebook_id(Codebook(each)) for each in [weights, *others]}) == 6


def test_a_prediction_becomes_a_message_for_each_located_user():
    predictor = Predictor(BeamModel.geometric(LinearArray(16), dft(16)))
    places = np.array([[0, 10.0], [np.nan, np.nan]])
    (message,) = messages(predictor.step(Instant(2.0, [np.int32(7), 8], places)), predictor.model, top=3)
    assert (message.user, message.beams[0], len(message.beams), message.cameras) == (7, 8, 3, False)
    assert parse(message.encode()) == message


def test_the_inbox_counts_what_does_not_fit_and_keeps_the_newest():
    inbox, said = Inbox(8, "abc", "0"), []
    inbox.warn = said.append
    for change in (
        {},
        {"beams": [8]},
        {"codebook_size": 64},
        {"codebook_id": "x"},
        {"user": 1},
        {"beams": [5]},
    ):
        inbox.put(json.dumps({"beams": [1]} | change).encode())
    inbox.put(b"?")
    assert inbox.take() == {"0": PredictionMessage((5,))} and not inbox.take()
    expected = {"predictions": 2, "out_of_range": 1, "other_codebook": 2, "other_user": 1, "malformed": 1}
    assert +inbox.counts == expected | {"superseded": 1}
    assert len(said) == 3 and "beam record" in said[1]


def test_a_blockage_is_announced_once_and_lifted_once():
    watch = BlockageWatch(0.5, horizon_s=0.1)
    series = [(0, 0, 0, 0.9), (0, 0.1, 0.6), (0, 0.45), (0.9,), (), (0.1,), (0.1,)]
    heard = [watch.push(PredictionMessage((0,), blockage=each)) for each in series]
    assert [each and (each.blocked, each.in_s) for each in heard] == [
        *(None, (True, 0.1), None, None, None, (False, None), None)
    ]


def test_messages_made_together_pass_the_checks_of_each():
    predictor = Predictor("street-location")
    prediction = predictor.step(
        Instant(0.0, [7, "Zoë", np.int64(9)], np.array([[3, 10.5], [-20, 4], [9, 7]]))
    )
    found = messages(prediction, predictor.model, coverage=0.9)
    assert [list(each.beams) for each in found] == [each.tolist() for each in prediction.sets(0.9)]
    assert [parse(each.encode()) for each in found] == found
    for fault in ({"users": (7, "a\n", 9)}, {"blockage": prediction.blockage * [[1], [1], [np.nan]]}):
        with pytest.raises(InputError):
            messages(replace(prediction, **fault), predictor.model)

"""Our transmitter and receiver beside an access point, which a USRP recorded."""

import numpy as np
import pytest

from semcom.link.codecs.dot11.codec import decode_frame
from semcom.modem.ofdm import coding, signal_field
from semcom.modem.waveform import named

pytestmark = pytest.mark.slow

RATE_HZ = 20e6


def capture(shared_data, mbps):
    return np.fromfile(shared_data / f"wifi/conducted-{mbps}.ci16", "<i2").astype("f4").view("c8") / 32768


def frames_in(samples):
    synchroniser = named("dot11").synchroniser(RATE_HZ)
    bursts = synchroniser.push(samples.astype(np.complex64)) + synchroniser.flush()
    return [(burst, frame) for burst in bursts if (frame := decode_frame(burst))]


@pytest.mark.parametrize("mbps", [6, 12, 24, 48])
def test_we_send_the_very_samples_that_the_access_point_sent(shared_data, mbps):
    samples = capture(shared_data, mbps)
    burst, frame = next(each for each in frames_in(samples)[1:] if len(each[1].data) > 100)
    field = signal_field.SignalField(frame.rate_mbps, len(frame.data))
    by_seed = (coding.encode_data(frame.data, field.rate, seed) for seed in range(1, 128))
    data = min(by_seed, key=lambda symbols: np.abs(symbols - burst.payload[48:]).sum())
    framer = named("dot11").framer(-14.0, 0, 0.0, RATE_HZ)
    start = framer.place(48 + len(data)).offset
    ours = framer.frame(np.concatenate([signal_field.write(field), data]))[start:]
    length = 400 + 80 * field.data_symbols
    theirs = samples[burst.position :][:length] * np.exp(
        -2j * np.pi * burst.cfo_hz / RATE_HZ * np.arange(length)
    )

    # One short filter stands for both radios, and each 80 samples may turn a little with their oscillators.
    # The ends of the symbols are left out, since the standard leaves their shaping to each maker.
    inner = np.arange(length).reshape(-1, 80)[:, 8:-2].ravel()
    delayed = np.stack([np.roll(ours, delay)[inner] for delay in range(-4, 5)], axis=1)
    fitted = (delayed @ np.linalg.lstsq(delayed, theirs[inner], rcond=None)[0]).reshape(-1, 70)
    theirs = theirs[inner].reshape(-1, 70)
    products = np.sum(theirs * fitted.conj(), axis=1)
    errors = np.mean(np.abs(theirs - fitted * (products / np.abs(products))[:, None]) ** 2, axis=1)
    assert np.abs(np.angle(products)).max() < 0.6
    assert errors.max() < 0.01 * np.mean(np.abs(theirs) ** 2)  # one wrong pilot would give 0.08


@pytest.mark.parametrize(
    ("mbps", "snr_db", "share"), [(6, 2, 0.76), (12, 5, 0.86), (24, 10, 0.95), (48, 17, 0.92)]
)
def test_most_frames_survive_added_noise(shared_data, mbps, snr_db, share):
    samples, rng = capture(shared_data, mbps), np.random.default_rng(0)
    clean = frames_in(samples)
    inside = np.concatenate(
        [samples[burst.position :][: 320 + len(burst.payload) // 48 * 80] for burst, _ in clean]
    )
    deviation = np.sqrt(np.mean(np.abs(inside) ** 2) / 10 ** (snr_db / 10) / 2)
    heard = [
        len(frames_in(samples + rng.normal(0, deviation, 2 * len(samples)).view(complex))) for _ in range(6)
    ]
    assert np.mean(heard) >= share * len(clean)

"""What goes over the air, against docs/reference/ofdm-format.md."""

import math

import numpy as np
import pytest

import air
import ofdm_air
from semcom.errors import InputError
from semcom.modem.ofdm import header, layout
from semcom.modem.ofdm.waveform import Dot11Waveform, OfdmWaveform
from semcom.modem.waveform import Payloads, named

DATA = [k for k in range(-26, 27) if k not in (-21, -7, 0, 7, 21)]
LONG = "++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++"
SHORT = "+-+--+0--++++"


def signs(text):
    return np.array(["-0+".index(sign) - 1 for sign in text])


def prbs(count):
    bits = [int(bit) for bit in "100101010000000"]
    while len(bits) < 15 + count:
        bits.append(bits[-14] ^ bits[-15])
    return np.array(bits[15:])


def specified_header(fields):
    bits = [
        int(bit)
        for value, width in zip(fields, (4, 16, 24, 16, 20, 3, 1), strict=True)
        for bit in f"{value:0{width}b}"
    ]
    crc = 0xFFFF
    for bit in bits:
        crc = (crc << 1 & 0xFFFF) ^ (0x1021 if crc >> 15 != bit else 0)
    bits += [int(bit) for bit in f"{crc:016b}000000"]
    outputs = [np.convolve(bits, [int(tap) for tap in f"{g:07b}"])[:106] % 2 for g in (0o133, 0o171, 0o165)]
    levels = 1 - 2 * (np.transpose(outputs).ravel() ^ prbs(318))
    return (levels[0::2] + 1j * levels[1::2]) / np.sqrt(2)


def specified_burst(payload, setting, fields, spread):
    """Written from the specification alone. Columns are subcarriers -26 to 26."""
    training, header_rows, interval = ((2, 8, 24), (4, 16, 24), (8, 32, 48), (16, 64, 48))[setting]
    k, bits = np.arange(-26, 27), prbs(2046)
    turns = 1j ** (2 * bits[0::2] + bits[1::2])
    short, long = np.zeros(53, complex), signs(LONG)
    short[k % 4 == 0] = np.sqrt(13 / 6) * (1 + 1j) * signs(SHORT)
    rows = [short] * training + [long * np.exp(-2j * np.pi * k * 16 / 64), long]
    rows += [
        turns[i] * long * np.exp(-2j * np.pi * k * (i + 1) * (5 * i + 23) / 64) for i in range(training - 2)
    ]
    polarity = [1] * 7
    while len(polarity) < 7 + 127:
        polarity.append(polarity[-7] ^ polarity[-4])

    def carrying(values):
        row, places = np.zeros(53, complex), DATA
        if spread:
            moved = {-21: -26, -7: -25, 0: 24, 7: 25, 21: 26}
            values = np.fft.fftshift(np.fft.fft(values)) / np.sqrt(48)
            places = [moved.get(each, each) for each in range(-24, 24)]
        row[np.add(places, 26)] = values
        row[[5, 19, 33, 47]] = signs("+++-") * (-1) ** polarity[7 + (len(rows) - training - 2) % 127]
        return row

    cell = np.arange(48 * header_rows)
    for values in (specified_header(fields)[37 * cell % 159] * turns[cell % 1023]).reshape(-1, 48):
        rows.append(carrying(values))
    data = np.zeros((math.ceil(len(payload) / 48), 48), complex)
    step = next(step for step in range(382 * data.size // 1000, data.size) if math.gcd(step, data.size) == 1)
    for index, symbol in enumerate(payload):
        row, column = divmod(index * step % data.size, 48)
        data[row, (column + 7 * row) % 48] = symbol
    data *= turns[np.arange(data.size) % 1023].reshape(-1, 48)
    for count, values in enumerate(data, 1):
        rows.append(carrying(values))
        if count % interval == 0 or count == len(data):
            rows.append(long)

    samples, n = np.zeros(80 * len(rows) + 1, complex), np.arange(81)
    tones = np.exp(2j * np.pi * np.outer(n - 16, k) / 64) * np.sqrt(1.25 / 64)
    for index, row in enumerate(rows):
        samples[80 * index + n] += np.where(n % 80, 1, 0.5) * (tones @ row)
    return np.r_[np.zeros(64), air.LEVEL * samples, np.zeros(80)]


@pytest.mark.parametrize(
    ("setting", "snr_db", "symbols", "spread"),
    [(0, 0, 1, False), (0, 0, 2304, True), (1, -4, 1300, False), (2, -7, 49, True), (3, -10, 2400, False)],
)
def test_a_burst_is_as_the_manual_specifies(setting, snr_db, symbols, spread):
    waveform = OfdmWaveform(None, snr_db, spread)
    payload = air.complex_noise(np.random.default_rng(1), symbols)
    sender = ofdm_air.framer(waveform, run=0xBEEF)
    sender.count = (1 << 24) + 77
    place, samples = sender.place(symbols), sender.frame(payload, 0xABCDE)
    expected = specified_burst(
        payload, setting, (1, 0xBEEF, 77, symbols, 0xABCDE, setting, int(spread)), spread
    )
    np.testing.assert_allclose(samples, expected, atol=1e-6)
    assert place == (None, 64, waveform.span_samples(symbols)) == (None, 64, len(expected) - 144)


@pytest.mark.parametrize("spread", [False, True])
@pytest.mark.parametrize(
    "payload",
    [
        [0j],
        np.zeros(500),
        np.full(4000, 30.0),
        1000 * np.eye(1, 300)[0],
        1e-2j * np.arange(47),
        np.ones(32768),
    ],
    ids=["one zero", "zeros", "loud", "one peak", "a ramp", "the longest"],
)
def test_any_payload_arrives_at_its_own_scale(payload, spread):
    samples = ofdm_air.framer(OfdmWaveform(dft_spread=spread), 9).frame(payload, 5)
    (burst,) = OfdmWaveform().synchroniser(1e6).push(samples[:-64])
    assert np.abs(samples).max() <= 0.9501
    assert (burst.run, burst.number, burst.fingerprint, burst.position) == (9, 0, 5, 64)
    np.testing.assert_allclose(burst.payload, payload, atol=1e-3 * max(1, np.abs(payload).max()))


def test_structured_symbols_make_no_peaks_and_spreading_lowers_them():
    def peak_db(payload, spread):
        powers = np.abs(ofdm_air.framer(OfdmWaveform(dft_spread=spread)).frame(payload)[64:-80]) ** 2
        return 10 * np.log10(np.quantile(powers, 0.9999) / powers.mean())

    for payload in (np.ones(32768), np.resize([1, -1], 32768), np.resize(np.exp(1j * np.arange(48)), 32768)):
        assert peak_db(payload, True) + 1 < peak_db(payload, False) < 10.5


def test_a_setting_is_the_nearest_at_or_below_the_one_asked_for():
    asked = (None, 30, 0, -0.1, -4, -6.5, -7.1, -10)
    assert [OfdmWaveform(None, each).min_snr_db for each in asked] == [0, 0, 0, -4, -4, -7, -10, -10]
    assert OfdmWaveform(dft_spread=True).for_snr(-30).settings == {"min_snr_db": -10, "dft_spread": True}
    with pytest.raises(InputError, match="down to -10 dB"):
        OfdmWaveform(None, -11)


@pytest.mark.parametrize(
    ("waveform", "payload", "message"),
    [
        (OfdmWaveform(), [], "1 to 32768"),
        (OfdmWaveform(), np.ones(32769), "1 to 32768"),
        (OfdmWaveform(), [1, np.nan], "NaN"),
        (OfdmWaveform(), np.ones((2, 2)), "one antenna"),
        (Dot11Waveform(), np.ones(50), "48 values"),
    ],
)
def test_a_bad_payload_is_refused_and_uses_no_count(waveform, payload, message):
    sender = ofdm_air.framer(waveform)
    with pytest.raises(InputError, match=message):
        sender.frame(payload)
    assert sender.count == 0


def test_a_later_version_is_counted_and_left_out(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(header, "VERSION", 2)
        samples = ofdm_air.framer(OfdmWaveform()).frame(np.ones(100))
    synchroniser = OfdmWaveform().synchroniser(1e6)
    assert (synchroniser.push(samples) + synchroniser.flush(), synchroniser.other_version) == ([], 1)


def test_a_long_header_that_is_misread_as_a_later_versions_short_one_loses_no_burst(monkeypatch):
    """A shorter setting's scanner finds a part of the preamble first, and its CRC can hold by chance."""
    decode, misread = header.decode, []

    def misreading(symbols):
        if fields := decode(symbols):
            return fields
        misread.append(symbols)
        return header.Header(3, 62155, 840392, 65322, 786863, 6, 0)

    monkeypatch.setattr(header, "decode", misreading)
    waveform = OfdmWaveform(min_snr_db=-10)
    samples, synchroniser = ofdm_air.framer(waveform).frame(np.ones(100)), waveform.synchroniser(1e6)
    bursts = synchroniser.push(samples) + synchroniser.flush()
    assert misread and (len(bursts), synchroniser.other_version) == (1, 0)


def test_a_long_item_goes_in_parts():
    payload = air.qpsk(np.random.default_rng(2), layout.MAX_PAYLOAD_SYMBOLS + 100)
    waveform = named("ofdm", Payloads(3, len(payload)))
    (burst,) = ofdm_air.receive(waveform, ofdm_air.framer(waveform).frame(payload, 3))
    np.testing.assert_allclose(burst.payload, payload, atol=1e-3)

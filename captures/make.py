"""Makes the simulated captures: `./gr-semcom exec python captures/make.py [FOLDER]`.

Everything between transmitter and recording is a stock GNU Radio block. Existing captures are kept, since
they are the proof that an older transmitter's bursts still decode.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from gnuradio import analog, blocks, channels, gr, semcom

from semcom.io import cards
from semcom.link.codecs.codec import open_codec
from semcom.link.codecs.dot11.frames import broadcast
from semcom.link.recorded_model import naming
from semcom.recording import Annotation, Writer

RATE_HZ, FREQUENCY_HZ = 1e6, 5.9e9
BURSTS, PER_BURST = 96, 16
IDLE_SAMPLES = 1000
LEVEL = 10 ** (-14 / 20)
OVERFLOW = slice(40_000, 42_500)

#: Name: description, model, Es/N0 in dB, and the limits on BLER and lost bursts that a replay must keep.
CAPTURES = {
    "clean": ("a cable", "robust", 40, 0.0, 0),
    "far": ("a weak link", "baseline-s1", 14, 0.07, 0),
    "offsets": ("24 kHz carrier offset, 40 ppm, DC and an echo", "baseline-s1", 22, 0.002, 0),
    "fading": ("Rician fading with K = 6 dB and 100 Hz of Doppler", "baseline-s1", 24, 0.03, 1),
    "8-bit": ("an 8-bit converter", "robust", 30, 0.002, 0),
    "overflow": ("2,500 samples lost in an overflow", "robust", 30, 0.002, 4),
    "ofdm": ("OFDM, with 4 kHz of carrier offset, 40 ppm, DC and two echoes", "robust-ofdm", 32, 0.005, 0),
    "stream": ("the stream, with a carrier offset, 40 ppm and DC", "stream", 22, 0.0, 0),
    "stream-senders": ("three senders of the stream, each with its own offsets", "stream", 22, 0.0, 3),
}
OFDM_BURSTS, OFDM_PER_BURST = 16, 96
WIFI_RATE_HZ, WIFI_SNR_DB = 20e6, 30
ECHOES = [0.85, 0, 0.4j, 0, 0, -0.25]
SLOTS, SLOT_INTERVAL_S = 24, 0.004
#: Of each of the stream's senders: carrier offset in hertz, and clock offset in ppm.
OFFSETS = {"stream": [(24e3, 40)], "stream-senders": [(24e3, 40), (-15e3, -25), (3e3, 10)]}


def impairments(name, run):
    if name in OFFSETS:
        cfo_hz, ppm = OFFSETS[name][run - 1]
        return [channels.channel_model(0.0, cfo_hz / RATE_HZ, 1 + ppm * 1e-6), blocks.add_const_cc(0.02j)]
    if name == "ofdm":
        return [channels.channel_model(0.0, 4e3 / RATE_HZ, 1 + 40e-6, ECHOES), blocks.add_const_cc(0.02j)]
    if name == "offsets":
        drift = channels.channel_model(0.0, 24e3 / RATE_HZ, 1 + 40e-6, [1, 0, 0.2j])
        return [drift, blocks.add_const_cc(0.05 + 0.02j)]
    return [channels.fading_model(8, 100 / RATE_HZ, True, 4.0, 1)] if name == "fading" else []


def transmit(name, model, run, sent):
    top = gr.top_block()
    if name in OFFSETS:
        gaps = semcom.gap_source("drive:test", readings=SLOTS)
        transmitter = semcom.transmitter(model, interval_s=SLOT_INTERVAL_S, run=run)
    else:
        bursts, per_burst = (OFDM_BURSTS, OFDM_PER_BURST) if name == "ofdm" else (BURSTS, PER_BURST)
        gaps = semcom.gap_source("drive:test", readings=bursts * per_burst)
        transmitter = semcom.transmitter(model, per_burst, run=run)
    transmitter.listen("sent", sent.append)
    bursts = blocks.vector_sink_c()
    top.connect(gaps, transmitter, bursts)
    top.run()
    return blocks.vector_source_c([0j] * IDLE_SAMPLES + bursts.data() + [0j] * IDLE_SAMPLES)


def noise_source(codec, snr_db):
    """Not channel_model's noise, which comes from a small pool and so has the wrong tails."""
    amplitude = LEVEL * np.sqrt(codec.waveform.samples_per_symbol) * 10 ** (-snr_db / 20)
    return analog.noise_source_c(analog.GR_GAUSSIAN, amplitude, 1)


def simulate(name, model, snr_db):
    top, sent = gr.top_block(), []
    noise = noise_source(model, snr_db)
    add, sink = blocks.add_cc(), blocks.vector_sink_c()
    runs = range(1, len(OFFSETS.get(name, [None])) + 1)
    chains = [[transmit(name, model, run, sent), *impairments(name, run), (add, run)] for run in runs]
    for chain in [*chains, [noise, add, sink]]:
        top.connect(*chain)
    top.run()
    return np.array(sink.data(), np.complex64), sent


def on_ofdm(folder):
    """A copy of the shipped model `robust`, whose card names OFDM. A replay finds it beside its recording."""
    if not folder.exists():
        card = shutil.copytree(cards.locate("robust"), folder) / cards.CARD
        card.write_text(json.dumps(json.loads(card.read_text()) | {"waveform": "ofdm"}, indent=2) + "\n")
    return folder


def make(path, name):
    description, model, snr_db, max_bler, max_lost = CAPTURES[name]
    model = open_codec(on_ofdm(path.parent / model) if name == "ofdm" else model)
    samples, sent = simulate(name, model, snr_db)
    lost = OVERFLOW if name == "overflow" else slice(len(samples), len(samples))
    with Writer(
        path,
        RATE_HZ,
        symbol_rate_hz=model.waveform.symbol_rate_hz(RATE_HZ),
        frequency_hz=FREQUENCY_HZ,
        datatype="cu8" if name == "8-bit" else "ci16_le" if name in (*OFFSETS, "ofdm") else "cf32_le",
        description=f"Simulated, never on the air: {description}, at an Es/N0 of {snr_db} dB",
        extra=naming(model) | {"semcom:max_bler": max_bler, "semcom:max_lost": max_lost},
        waveform=model.waveform,
    ) as writer:
        writer.write(samples[: lost.start])
        if name == "overflow":
            writer.new_segment(lost_samples=lost.stop - lost.start)
            writer.write(samples[lost.stop :])
        for each in sorted(sent, key=lambda each: each["sample"]):
            edges = IDLE_SAMPLES + each["sample"] + np.array([0, each["length"]])
            start, stop = edges - (np.clip(edges, lost.start, lost.stop) - lost.start)
            truth = each["run"], each["burst"], each["fingerprint"], tuple(each["distance_m"])
            writer.annotate(Annotation(start, stop - start, *truth))


def make_frames(path):
    """802.11a frames at three rates. Their truth is a file beside the recording."""
    rng, truth, codec = np.random.default_rng(0), path.with_suffix(".jsonl"), open_codec("dot11")
    rates_mbps = np.repeat([6, 12, 24], 4).tolist()
    frames = [broadcast(rng.bytes(100), 1, count) for count in range(len(rates_mbps))]
    rows = [{"bytes": frame.hex(), "rate_mbps": rate} for frame, rate in zip(frames, rates_mbps, strict=True)]
    truth.write_text("".join(json.dumps(row) + "\n" for row in rows))
    top, add, sink = gr.top_block(), blocks.add_cc(), blocks.vector_sink_c()
    top.connect(
        semcom.gap_source(str(truth), model="dot11"),
        semcom.transmitter("dot11", sample_rate_hz=WIFI_RATE_HZ),
        blocks.delay(gr.sizeof_gr_complex, IDLE_SAMPLES),
        channels.channel_model(0.0, -35e3 / WIFI_RATE_HZ, 1 + 15e-6, ECHOES),
        (add, 1),
    )
    top.connect(noise_source(codec, WIFI_SNR_DB), add, sink)
    top.run()
    description = (
        f"802.11a frames with -35 kHz of carrier offset and two echoes, at an Es/N0 of {WIFI_SNR_DB} dB"
    )
    with Writer(
        path,
        WIFI_RATE_HZ,
        symbol_rate_hz=codec.waveform.symbol_rate_hz(WIFI_RATE_HZ),
        frequency_hz=FREQUENCY_HZ,
        datatype="ci16_le",
        description=f"Simulated, never on the air: {description}",
        extra=naming(codec) | {"semcom:truth": truth.name, "semcom:max_failure_rate": 0},
        waveform=codec.waveform,
    ) as writer:
        writer.write(np.array(sink.data(), np.complex64))


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    for name in (*CAPTURES, "dot11"):
        path = folder / f"simulated-{name}.sigmf-meta"
        print("kept" if path.exists() else "making", path)
        if path.exists():
            continue
        if name == "dot11":
            make_frames(path)
        else:
            make(path, name)

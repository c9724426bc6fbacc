"""`python -m semcom.cli.warm_up [link] [beam]` compiles kernels on all cores, so that no command waits."""

import gc
import os
import sys

import numpy as np

from semcom.parallel import Pool


def _burst() -> None:
    from semcom.modem import waveform

    waveform.named("burst").warm_up()


def _ofdm() -> None:
    from semcom.modem import waveform

    waveform.named("ofdm").warm_up()
    waveform.named("dot11").warm_up()


def _stream() -> None:
    from semcom.modem import waveform

    waveform.named("stream").warm_up()


def _predictor() -> None:
    from semcom.beam.predictor import Predictor

    Predictor().warm_up()


def _decoders() -> None:
    from semcom.link.codecs.codec import open_codec
    from semcom.link.decoder import Decoder
    from semcom.link.model import DECODERS, LinkModel

    for method in DECODERS:
        open_codec().decoding(method, None, True)
    Decoder(LinkModel.load("baseline-s1"), "map").nearest_m(np.ones((1, 2), np.complex64))


def _turbo() -> None:
    from semcom.link.codecs.conventional.ladder import LEAST_SYMBOLS, Ladder

    Ladder(LEAST_SYMBOLS).warm_up()


def _tracker() -> None:
    from semcom.link.codecs.codec import open_codec

    open_codec().tracking(0.1).warm_up()


def _channel() -> None:
    from semcom.link.budget import LinkBudget
    from semcom.link.channel.distance import Impairments, WaveformChannel
    from semcom.modem.dsp.clipping import count_clipped

    channel = WaveformChannel(LinkBudget(20.0), Impairments(clock_ppm=1.0), 0)
    channel.expect_silence()
    count_clipped(channel.push(np.zeros(64, np.complex64)))


def _masks() -> None:
    from semcom.vision.kernels import normalise, winners

    winners(normalise(np.zeros((1, 1, 3), np.uint8), (0, 0, 0), (1, 1, 1))[None])


#: Each job's name, with the half of the package that needs it. The longest come first.
JOBS = {
    "the burst modem": ("link", _burst),
    "the beam predictor": ("beam", _predictor),
    "the stream modem": ("link", _stream),
    "the OFDM modem": ("link", _ofdm),
    "the turbo code": ("link", _turbo),
    "the tracker": ("link", _tracker),
    "the decoders": ("link", _decoders),
    "the channel": ("link", _channel),
    "the masks": ("beam", _masks),
}


def _run(name: str) -> None:
    gc.set_threshold(100_000)  # numba makes millions of lasting objects, which it would revisit
    JOBS[name][1]()


def main(halves: list[str]) -> None:
    """With no half named, it compiles both."""
    names = [name for name, (half, _) in JOBS.items() if half in halves or not halves]
    with Pool(workers=min(os.cpu_count() or 1, len(names))) as pool:
        for done, (index, _) in enumerate(pool.map(_run, names), 1):
            print(f"gr-semcom: compiled {names[index]} ({done} of {len(names)})", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])

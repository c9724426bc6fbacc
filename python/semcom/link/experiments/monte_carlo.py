"""The telemetry paper's experiment: each message of a table equally often over the ideal link."""

from collections.abc import Callable

from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import STEADY, Fading
from semcom.link.codecs.per_value import Evaluation, PerValue
from semcom.link.codecs.scalar import ScalarCodec
from semcom.link.decoder import Decoder
from semcom.link.experiments.ideal import IdealLink
from semcom.link.experiments.runner import Scheme, run

MIN_PER_DISTANCE = 4000  # the average RMSE reads too low on fewer, since most distances then see no error
MAX_PER_DISTANCE = 10_000_000


def check_per_distance(per_distance: int) -> None:
    require(
        MIN_PER_DISTANCE <= per_distance <= MAX_PER_DISTANCE,
        f"send {MIN_PER_DISTANCE:,} to {MAX_PER_DISTANCE:,} messages per distance: "
        "the average RMSE reads too low on fewer",
    )


def evaluate(
    decoder: Decoder,
    link: LinkBudget | None = None,
    per_distance: int = MIN_PER_DISTANCE,
    seed: int = 0,
    progress: Callable[[int], object] = lambda sent: None,
    fading: Fading = STEADY,
) -> Evaluation:
    """The paper's figures of a table.

    Args:
        decoder: Names the table, and how it is decoded.
        link: The true channel, by default the one that the decoder believes.
        per_distance: How often each message is sent.
        seed: Of the shadowing, the fading and the noise.
        progress: Is given the count of each batch that has been scored.
        fading: From message to message.
    """
    check_per_distance(per_distance)
    codec = ScalarCodec(decoder.model).variant(decoder.snr_prior)
    scheme, values = Scheme(codec, decoder.method, decoder.budget), codec.config.distances_m
    ideal = IdealLink(values, per_distance * len(values), fading, seed, breakdown=True, progress=progress)
    ((tally,),) = run([scheme], [link or decoder.budget], ideal)
    assert isinstance(tally.breakdown, PerValue)
    return tally.breakdown.evaluation(scheme.decoding.warning())

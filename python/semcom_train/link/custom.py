"""A model folder from a researcher's own encoder and decoder."""

import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from semcom.errors import require
from semcom.io.cards import check_destination
from semcom.link.budget import LinkBudget
from semcom.link.model import DECODER_GRAPH, LinkConfig, LinkModel
from semcom_train.link import losses
from semcom_train.link.air import Air
from semcom_train.link.channel import TrainingChannel
from semcom_train.link.descent import Additions, Trainer
from semcom_train.link.export import export, write_decoder
from semcom_train.link.penalties import PeakLimit, Penalty
from semcom_train.link.recipe import MAX_STEPS
from semcom_train.link.tensor.arguments import NOISE_VARIANCE, SNR_DB, SYMBOL_VARIANCE
from semcom_train.link.tensor.borrowing import borrowed, in_float32
from semcom_train.link.tensor.make import make_codec
from semcom_train.link.tensor.pair import Receiver, Sender, require_module
from semcom_train.link.tensor.reference import Steadiness
from semcom_train.runtime import choose_device, repeatable

__all__ = ["PeakLimit", "make_codec", "make_model"]


def make_model(
    encoder: nn.Module,
    decoder: nn.Module,
    out: str | Path,
    config: LinkConfig | None = None,
    *,
    steps: int = 3000,
    learning_rate: float = 0.01,
    design_ceiling_db: float = 40.0,
    channel: Air | None = None,
    penalty: Penalty | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    description: str = "A network of the user's own",
) -> LinkModel:
    """Trains the pair in place, by cross-entropy on `config`'s budget, and writes the model folder `out`.

    `encoder(message)` takes int64 (N,) and gives real (N, 2n) as i0, q0, i1, q1, ..., or complex (N, n).
    `decoder(symbols)`, or `decoder(symbols, noise_variance)`, takes float32 (N, 2n) and (N, 1), and gives
    logits (N, messages). It may take `snr` or `snr_db` too. Training normalises the mean power to 1
    per complex symbol.

    With `steps=0` a pair that is trained already is exported as it is: the decoder then gets symbols at the
    encoder's own scale. The default `config` is 256 messages in 2 symbols, on the paper's scenario 1.

    Training meets no better Es/N0 than `design_ceiling_db`. The decoder's arguments and its graph are
    checked as by `make_codec`, and the modules come back in the same way. `channel` and `penalty` are as
    there too, and the budget's noise is added to what `channel` delivers.

    >>> config = LinkConfig(LinkBudget.log_distance(), messages=64, symbols=2)  # doctest: +SKIP
    >>> make_model(nn.Embedding(64, 4), nn.Linear(4, 64), "my-model", config)  # doctest: +SKIP
    """
    out, config = Path(out), config or LinkConfig(LinkBudget.scenario(1))
    require(0 <= steps <= MAX_STEPS, f"train for 0 to {MAX_STEPS:,} steps")
    check_destination(out, overwrite)
    where = choose_device(device)
    additions = Additions(channel, penalty)
    require_module("encoder", encoder)
    require_module("decoder", decoder)
    with repeatable(seed), borrowed(encoder, decoder), in_float32(encoder, decoder):
        sender, receiver = _Sender(encoder).cpu().eval(), _Receiver(decoder).cpu().eval()
        with torch.random.fork_rng():
            points = _check_shapes(sender, receiver, config)
            if steps:  # a decoder that cannot be exported is refused before it is trained
                with tempfile.TemporaryDirectory() as scratch:
                    write_decoder(receiver, points, Path(scratch) / DECODER_GRAPH)
        pair = nn.ModuleList([sender, receiver]).to(where)
        ceiling_db = min(c for c in (design_ceiling_db, config.budget.snr_ceiling_db) if c is not None)
        budget = replace(config.budget, snr_ceiling_db=ceiling_db)
        trainer = Trainer(sender, TrainingChannel(budget, config, where), additions)
        if steps:
            pair.train()
            trainer.fit(
                "end to end",
                lambda received, points, batch: receiver(received, batch.variance),
                losses.cross_entropy,
                steps,
                [(pair.parameters(), learning_rate)],
            )
            pair.eval()
        else:
            unscaled = sender(torch.arange(config.messages, device=where))
            receiver.scale = (2 * unscaled.square().mean()).sqrt().item()
        training = {"steps": steps, "learning_rate": learning_rate, "design_ceiling_db": design_ceiling_db}
        return export(
            out,
            config,
            trainer.points(),
            receiver,
            sender,
            description=description,
            command="semcom_train.link.custom.make_model",
            seed=seed,
            architecture="custom",
            training={**training, **additions.describe(), "device": where.type, "torch": torch.__version__},
        )


class _Sender(Sender):
    def forward(self, items: Tensor, *told: Tensor) -> Tensor:
        return self.parts(items)[0].flatten(1)


class _Receiver(Receiver):
    scale = 1.0

    def forward(self, symbols: Tensor, *told: Tensor) -> Tensor:
        """Is told only the noise variance."""
        variance = told[0] * self.scale**2
        given = {
            NOISE_VARIANCE: variance,
            SNR_DB: -10 * told[0].log10(),
            SYMBOL_VARIANCE: variance.expand_as(symbols),
        }
        return super().forward(symbols * self.scale, *(given[name] for name in self.inputs[1:]))


@torch.no_grad()
def _check_shapes(sender: Sender, receiver: Receiver, config: LinkConfig) -> Tensor:
    """Returns every message's symbols, at mean power 1."""
    messages, width = config.messages, 2 * config.symbols
    sender.bind(torch.arange(messages))
    require(not sender.form.choice, "the encoder gives a tuple: return one tensor, or use `make_codec`")
    steadiness = Steadiness("encoder", sender, {"message": torch.arange(messages)})
    steadiness.check()
    symbols = steadiness.first.float()
    require(
        symbols.shape == (messages, width),
        f"the encoder gives shape {tuple(symbols.shape)} for {messages} messages, not {(messages, width)}: "
        "set `messages` and `symbols` in `config`",
    )
    receiver.bind(symbols[:2])
    logits = receiver(symbols[:2], torch.ones(2, 1))
    require(
        logits.shape == (2, messages),
        f"the decoder gives shape {tuple(logits.shape)} for 2 rows, not {(2, messages)}: "
        "give one logit for each message",
    )
    require(
        not (logits.min() >= 0 and torch.allclose(logits.sum(1), torch.ones_like(logits[:, 0]))),
        "the decoder gives probabilities: remove its softmax, so that it gives logits",
    )
    require(symbols.any(), "the encoder gives only zeros: it needs some power to send")
    return symbols / (2 * symbols.square().mean()).sqrt()

"""What a sweep sends: its schemes, the rival among them, and their items."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.codecs.codec import Codec, has_fixed_length
from semcom.link.codecs.conventional.answers import answers
from semcom.link.codecs.conventional.ladder import LEAST_SYMBOLS
from semcom.link.experiments.asked import Asked
from semcom.link.experiments.distortions import Rival
from semcom.link.experiments.runner import Scheme, all_count_errors, open_items, shared_measure
from semcom.link.experiments.sweep_plan import Load
from semcom.link.scoring.figures import FIGURES

USUAL_SYMBOLS, USUAL_ROUNDS = 1024, 128  # of a file: in a burst of small items; and the most rounds unasked
#: Of the test sequence: bursts, and items in each. A slot takes far longer than an item in a burst.
SEQUENCE_ROUNDS, SEQUENCE_GROUP, SEQUENCE_SLOTS = 20, 256, 32
USUAL_MARGINS_DB = (1.0, 3.0, 6.0, 10.0)


class Study:
    """Prepares a sweep of `codecs`, which are read by the `decoder` of this name or else by their own.

    With `late_reports`, the rival adapts its rate too, at the usual margins unless others are asked for.

    Attributes:
        by_errors: Whether all count errors, so that the sweep gives their BLER.
        measure: If not, the key of the figure that ranks them.
        load: What each scheme sends.
        rival: Separate coding in the first codec's place, if it meets one.
        schemes: The codecs', and then the rival's.
        warnings: For the user.
    """

    def __init__(
        self, codecs: Sequence[Codec], decoder: str | None, asked: Asked, late_reports: bool = False
    ) -> None:
        self._late_reports = late_reports
        self.codecs, self.by_errors = codecs, all_count_errors(codecs)
        self.measure = "bler" if self.by_errors else shared_measure(codecs, asked.measure)
        self.schemes = [Scheme(codec, decoder) for codec in codecs]
        self.rival: Rival | None = None
        self.warnings: list[str] = []
        self._fitted = 0
        if self.by_errors:
            require(
                not (asked.fit or asked.measure or asked.shapes_rival),
                "--fit, --measure and the --rival options need --items and a codec of your own: "
                f"{codecs[0].name} gives its BLER, and meets its rivals in `link compare`",
            )
            self.schemes = [Scheme(codec.variant(estimator="most-likely"), decoder) for codec in codecs]
        if self.by_errors and not asked.items:
            self.load = self._test_sequence(asked)
            return
        items, self.warnings = open_items(codecs, asked.items)
        if self.by_errors or not self._meets_a_rival(asked):
            self.load = self._file(items, asked)
        else:
            self._add_rival(items, asked)

    def record(self) -> dict[str, Any]:
        """For sweep.json."""
        models = [
            {"name": each.name, "fingerprint": each.codec.fingerprint, "decoder": each.decoding.method}
            | each.spectrum
            for each in self.schemes[: len(self.codecs)]
        ]
        record: dict[str, Any] = {"models": models}
        if self.load.items is not None:
            counts = {"sent": len(self.load.items), "fitted": self._fitted, "symbols": self.codecs[0].symbols}
            record |= {"measure": self.measure, "items": counts}
        if self.rival:
            record["rival"] = {"source_coder": self.rival.source.name, "power": self.rival.power}
        return record

    def _test_sequence(self, asked: Asked) -> Load:
        for codec in self.codecs:
            known = codec.source.test_sequence(0, 1) is not None
            require(known, f"{codec.name} sends items of your own: give --items")
        group = SEQUENCE_SLOTS if any(codec.waveform.scheduled for codec in self.codecs) else SEQUENCE_GROUP
        return Load(None, asked.bursts or SEQUENCE_ROUNDS, asked.per_burst or group)

    def _file(self, items: FloatArray, asked: Asked) -> Load:
        usual = max(1, min(USUAL_SYMBOLS // self.codecs[0].symbols, len(items)))
        # Where a payload's length does not tell its items, a burst of several has its codec's own limits.
        rows = all(map(has_fixed_length, self.codecs))
        group = asked.per_burst or (usual if rows else 1)
        rounds = asked.bursts or max(1, min(len(items) // group, USUAL_ROUNDS))
        load = Load(items[: rounds * group], rounds, group)
        if self._late_reports:  # the first rounds go out before any report has come
            load.shown = rounds - 1
        return load

    def _meets_a_rival(self, asked: Asked) -> bool:
        """Or, with no rival asked for, could. A choice that needs one is refused with the reason."""
        first, nothing = self.codecs[0], np.zeros((1, *self.codecs[0].output_shape), np.float32)
        if any(codec.waveform.scheduled for codec in self.codecs):
            reason = "a slot holds one item, which is too little for a channel code"
        elif any(codec.readings_of(nothing) is None for codec in self.codecs):
            reason = f"the measure of {first.name} needs what only its own decoder gives"
        elif self.measure not in FIGURES:
            reason = f"nothing says whether more or less of {self.measure} is better, as `distortion` would"
        else:
            return True
        require(
            not (asked.fit or asked.shapes_rival),
            f"there is no rival, since {reason}: leave out --fit and the --rival options",
        )
        return False

    def _add_rival(self, items: FloatArray, asked: Asked) -> None:
        """Items that are not sent fit the rival, and give the mean item that a lost group is scored as."""
        first = self.codecs[0]
        require(
            asked.rival != "none" or not asked.shapes_rival,
            "--rival-rate, --rival-margin and --rival-analog need a rival: leave out --rival none",
        )
        if asked.fit:
            same = asked.items and asked.fit.resolve() == asked.items.resolve()
            require(not same, "--fit takes items that are not sent, such as the training set")
            others = open_items([first], asked.fit)[0]
        else:
            require(len(items) > 1, f"{asked.items} holds one item: give others with --fit")
            others, items = items[: len(items) // 2], items[len(items) // 2 :]
        self.load, examples, self._fitted = self._file(items, asked), answers(first, others), len(others)
        self.load.mean = first.readings_of(np.repeat(examples.mean(0)[None], self.load.group, 0))
        if asked.rival == "none":
            return
        self.rival = Rival(first, self.load, examples, asked.rival, asked.rates)
        room = self.rival.symbols * self.load.group >= LEAST_SYMBOLS
        self.rival.add_adaptive(asked.margins_db or (USUAL_MARGINS_DB if self._late_reports and room else ()))
        if self._late_reports and not room:
            self.warnings.append(
                f"the rival adapts only in bursts of {LEAST_SYMBOLS} symbols: raise --per-burst"
            )
        if asked.analog:
            self.rival.add_analog()
        self.load.level += self.rival.codecs
        self.schemes += [Scheme(codec) for codec in (*self.rival.codecs, *self.rival.others)]
        self.warnings += filter(None, [self.rival.warning()])

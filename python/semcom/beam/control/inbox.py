"""Where predictions arrive. Only what fits the array gets past it, and only each user's newest waits."""

import threading
import time
from collections import Counter
from collections.abc import Callable

from semcom.beam.control.accuracy import Accuracy
from semcom.beam.control.blockage import MAX_USERS, Announcement, BlockageWatch
from semcom.beam.messages.prediction import PredictionMessage, parse
from semcom.errors import InputError

COUNTS = ("predictions", "malformed", "out_of_range", "other_codebook", "other_user", "superseded")
REMEDY = "give `beam run` this array's codebook, or train on `beam record`'s table"


class Inbox:
    """Any thread may `put`. `warn` hears of the first refusal of each kind, and `announce` of blockages.

    Its `accuracy` is that of the predictions, and says whether their fallbacks are to be used.

    Args:
        beams: The array's number of beams.
        codebook_id: The hash of its weights, if they are known.
        user: The one user whose predictions are kept, or None for all.
        watch: What decides on blockage warnings.
    """

    def __init__(
        self,
        beams: int,
        codebook_id: str | None = None,
        user: str | None = None,
        watch: BlockageWatch | None = None,
    ) -> None:
        self.beams, self.user, self.watch = beams, user, watch or BlockageWatch()
        self.counts = Counter(dict.fromkeys((*COUNTS, "warnings"), 0))
        self.warn: Callable[[str], None] = lambda text: None
        self.announce: Callable[[Announcement], None] = lambda announcement: None
        self.codebook_id, self.accuracy = codebook_id, Accuracy()
        self._waiting: dict[str, PredictionMessage] = {}
        self._clock = (0.0, time.monotonic())
        self._changed = threading.Condition()

    def put(self, frame: bytes) -> None:
        """Takes a prediction as JSON or as a serialised PMT."""
        with self._changed:
            if (prediction := self._admit(frame)) is None:
                return
            self.counts["predictions"] += 1
            if str(prediction.user) in self._waiting:
                self.counts["superseded"] += 1
            elif len(self._waiting) >= MAX_USERS:
                del self._waiting[next(iter(self._waiting))]
                self.counts["superseded"] += 1
            self._waiting[str(prediction.user)] = prediction
            if prediction.time_s is not None:
                self._clock = (prediction.time_s + prediction.age_s, time.monotonic())
            if announcement := self.watch.push(self.accuracy.trusted(prediction)):
                if announcement.blocked:
                    self.counts["warnings"] += 1
                self.announce(announcement)
            self._changed.notify_all()

    def wait(self, timeout_s: float) -> bool:
        """Whether a prediction is waiting, or comes within that time."""
        with self._changed:
            return self._changed.wait_for(lambda: bool(self._waiting), timeout_s)

    def take(self) -> dict[str, PredictionMessage]:
        """Each user's newest prediction since the last call."""
        with self._changed:
            waiting, self._waiting = self._waiting, {}
        return waiting

    def sender_time_s(self) -> float:
        """The time at which the latest prediction was sent, run on by this host's clock."""
        sent_s, heard_s = self._clock
        return sent_s + time.monotonic() - heard_s

    def _admit(self, frame: bytes) -> PredictionMessage | None:
        try:
            prediction = parse(frame)
        except InputError as error:
            self._refuse("malformed", str(error))
            return None
        ids = {self.codebook_id, prediction.codebook_id} - {None}
        if prediction.codebook_size not in (None, self.beams):
            cause = f"it is for {prediction.codebook_size} beams and the array has {self.beams}"
            self._refuse("other_codebook", f"{cause}: {REMEDY}")
        elif len(ids) > 1:
            self._refuse("other_codebook", f"its beams are not those of the array's codebook: {REMEDY}")
        elif (beam := prediction.highest_beam) >= self.beams:
            self._refuse("out_of_range", f"it names beam {beam}: count beams from 0 to {self.beams - 1}")
        elif self.user not in (None, str(prediction.user)):
            self.counts["other_user"] += 1
        else:
            return prediction
        return None

    def _refuse(self, count: str, reason: str) -> None:
        self.counts[count] += 1
        if self.counts[count] == 1:
            self.warn(f"a prediction was refused: {reason}")

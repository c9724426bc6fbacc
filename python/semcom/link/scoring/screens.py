"""What a viewer of live pictures sees: the latest that arrived, which stays while later ones are lost."""

import math
import threading
from collections import deque
from statistics import fmean
from typing import NamedTuple

import numpy as np
from PIL import Image

from semcom.link.codecs.tensor.measure import BEST_PSNR_DB

KEPT = 64  # sent pictures, for a link that is so many behind
HISTORY = 300  # pictures whose scores are kept
RECENT = 10  # arrivals that are remembered
SLACK = 2  # pictures by which one may come later than those before it did, before it counts as lost


class Scored(NamedTuple):
    psnr_db: float
    lost: bool


class View(NamedTuple):
    """One screen at one instant."""

    picture: Image.Image | None  #: None before the first has arrived
    scores: dict[int, Scored]  #: by the number of the sent picture, in order

    @property
    def psnr_db(self) -> float:
        """Of the latest picture that is due, or NaN before the first."""
        return next(reversed(self.scores.values())).psnr_db if self.scores else math.nan

    @property
    def mean_psnr_db(self) -> float:
        """Over the `scores`, of which there must be one."""
        return fmean(each.psnr_db for each in self.scores.values())

    @property
    def frozen(self) -> bool:
        """Whether the latest picture that is due was lost."""
        return bool(self.scores) and next(reversed(self.scores.values())).lost

    @property
    def lost(self) -> int:
        """Among the `scores`."""
        return sum(each.lost for each in self.scores.values())


class _Screen:
    def __init__(self) -> None:
        self.latest: Image.Image | None = None
        self.arrivals: deque[tuple[int, Image.Image]] = deque(maxlen=RECENT)  # before their originals
        self.picture: Image.Image | None = None  # the latest that has been scored
        self.number = -1  # of that picture
        self.scores: dict[int, Scored] = {}
        self.unscored = 0  # the first number that has no score
        self.lags: deque[int] = deque([0], maxlen=RECENT)  # pictures sent while each was on its way


class Screens:
    """Scores each sent picture against what each of `count` screens shows in its place. Any thread may call.

    That is its own decoded picture if it arrives, however late. If not, it is the one that stays on the
    screen, or mid-grey before the first. A link's delay so costs it nothing, and a frozen picture does.

    Attributes:
        sent: How many pictures have been sent. They are numbered from 0.
    """

    def __init__(self, count: int) -> None:
        self._screens = [_Screen() for _ in range(count)]
        self._originals: dict[int, Image.Image] = {}
        self._lock = threading.Lock()
        self.sent = 0

    def add_sent(self, picture: Image.Image) -> None:
        with self._lock:
            self._originals[self.sent] = picture
            self._originals.pop(self.sent - KEPT, None)
            self.sent += 1
            for screen in self._screens:
                self._score_due(screen)

    def add_received(self, which: int, number: int, picture: Image.Image) -> None:
        """The sent picture of this `number` has reached the screen `which`."""
        with self._lock:
            screen = self._screens[which]
            screen.latest = picture
            screen.arrivals.append((number, picture))
            self._score_due(screen)

    def views(self) -> tuple[Image.Image | None, list[View]]:
        """The newest picture that was sent, and each screen."""
        with self._lock:
            views = [View(screen.latest, dict(screen.scores)) for screen in self._screens]
            return self._originals.get(self.sent - 1), views

    def _score_due(self, screen: _Screen) -> None:
        while screen.arrivals and screen.arrivals[0][0] < self.sent:
            number, picture = screen.arrivals.popleft()
            self._score(screen, number)
            for late in range(number, screen.unscored):  # they were given up too soon
                screen.scores.pop(late, None)
            screen.picture, screen.number, screen.unscored = picture, number, min(screen.unscored, number)
            screen.lags.append(self.sent - 1 - number)
        self._score(screen, max(screen.number + 1, self.sent - max(screen.lags) - SLACK))

    def _score(self, screen: _Screen, stop: int) -> None:
        """Each sent picture before the number `stop`, against what the screen shows now."""
        for number in range(max(screen.unscored, self.sent - KEPT), stop):
            psnr_db = _psnr_db(self._originals[number], screen.picture)
            screen.scores[number] = Scored(psnr_db, number != screen.number)
            if len(screen.scores) > HISTORY:
                del screen.scores[next(iter(screen.scores))]
        screen.unscored = max(screen.unscored, stop)


def _psnr_db(original: Image.Image, shown: Image.Image | None) -> float:
    """Of the 8-bit pictures that a viewer sees."""
    errors = np.subtract(
        np.asarray(original), np.asarray(shown) if shown else 127.5, dtype=np.float32
    ).ravel()
    return -10 * math.log10(max(float(errors @ errors) / errors.size / 255**2, 10 ** (-BEST_PSNR_DB / 10)))

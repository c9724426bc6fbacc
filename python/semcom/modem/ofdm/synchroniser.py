"""The streaming receivers: samples in, in pieces of any size, and whole bursts or 802.11 frames out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence

import numpy as np

from semcom.array_types import ComplexArray, IntArray
from semcom.modem.baseband import SILENCE_DBFS
from semcom.modem.ofdm import detector, estimator, header, layout, signal_field
from semcom.modem.ofdm.demodulator import SLACK, Demodulator, Fit
from semcom.modem.ofdm.equalisers import Equalised
from semcom.modem.ofdm.numerology import ROW_SAMPLES, SAMPLES_PER_SYMBOL
from semcom.modem.shared_ids import SharedIds
from semcom.modem.synchronising import Burst, Synchronising
from semcom.modem.waveform import one_antenna

_HISTORY = 2048  # samples kept before a window, which hold the longest short training and its guard
_PIECE = 1 << 18  # samples of a push that are taken at a time, which bounds the memory
_LARGEST_SAMPLE = 1e12  # beyond which, as for NaN, a sample counts as missing
_FLOOR = slice(-56, -8)  # the samples before a burst that show the idle floor
_CUT_SHORT = 24  # samples that the end of a stream may take from a burst
_LEAST_DOT11_SNR = 0.5  # no frame is read below it, but the inner training of 802.11n passes for one

#: The reading of a burst. It yields each position that the stream must reach before it can go on, and returns
#: where to look for the next burst, or None to go on as if there had been none.
Reading = Generator[int, None, int | None]


class GridSynchroniser(Synchronising, ABC):
    """Finds preambles, and lets a subclass read what follows them.

    Candidates are taken in the order in which the stream completes them, so the bursts are the same however
    the samples are cut up. The samples of a sound burst are not searched for another.

    Args:
        sample_rate_hz: Of the samples.
        scanners: One for each kind of preamble that it looks for.
    """

    def __init__(self, sample_rate_hz: float, scanners: Sequence[detector.Scanner]) -> None:
        super().__init__(sample_rate_hz)
        self._scanners = scanners
        self._bursts: list[Burst] = []
        self._restart()

    def _restart(self) -> None:
        self._room = np.zeros(4 * _HISTORY, np.complex64)
        self._origin = self.position - _HISTORY  # the stream position of the first sample in the room
        self._began = self._wait_for = self.position
        for scanner in self._scanners:
            scanner.restart(self.position)
        self._reading: Reading | None = None
        self._read_from = self._scanners[0]
        self._header_end: int | None = None  # once the reading has a good header

    def push(self, samples: ComplexArray) -> list[Burst]:
        """Takes complex samples (N,) of full scale 1.0, and gives the bursts that they complete."""
        samples = one_antenna(samples, "the samples")
        for start in range(0, len(samples), _PIECE):
            self._store(samples[start : start + _PIECE])
            while self._wait_for <= self.position:
                self._step()
        bursts, self._bursts = self._bursts, []
        return bursts

    def flush(self) -> list[Burst]:
        """Gives the last bursts. Call it at the end, and at each known gap in the samples."""
        end = self.position
        self._store(np.zeros(_CUT_SHORT, np.complex64))
        while self._wait_for <= self.position or self._reading:
            if self._wait_for <= self.position:
                self._step()
            else:
                if self._header_end is not None:
                    self.damaged += 1
                self._finish_reading(self._header_end)
        self.position = end
        self._restart()
        bursts, self._bursts = self._bursts, []
        return bursts

    def _store(self, samples: ComplexArray) -> None:
        held = self.position - self._origin
        if held + len(samples) > len(self._room):
            origin = max(min(scanner.position for scanner in self._scanners) - _HISTORY, self._origin)
            kept = self._room[origin - self._origin : held]
            if 2 * len(kept) + len(samples) > len(self._room):
                self._room = np.empty(3 * len(kept) + len(samples), np.complex64)
            self._room[: len(kept)] = kept
            self._origin, held = origin, len(kept)
        stored = self._room[held : held + len(samples)]
        stored[:] = samples
        parts = stored.view(np.float32)
        if not -_LARGEST_SAMPLE < parts.min() <= parts.max() < _LARGEST_SAMPLE:
            stored[~(np.abs(parts) < _LARGEST_SAMPLE).reshape(-1, 2).all(1)] = 0
        self.position += len(samples)

    def _samples(self, start: int, stop: int) -> ComplexArray:
        return self._room[start - self._origin : stop - self._origin]

    def _step(self) -> None:
        """Goes on with the reading, or else with the scanner whose next candidate can come first."""
        if self._reading:
            try:
                self._wait_for = next(self._reading)
            except StopIteration as finished:
                self._finish_reading(finished.value)
            return
        scanner = min(self._scanners, key=lambda each: each.due)
        if scanner.due > self.position:
            self._wait_for = scanner.due
            return
        candidate = scanner.candidate()
        if candidate:
            self._reading, self._read_from = self._acquire(scanner, candidate), scanner
        else:
            scanner.scan(self._samples(self._origin, self.position), self._origin)

    def _finish_reading(self, free_from: int | None) -> None:
        self._reading, self._header_end, self._wait_for = None, None, self._began
        if free_from is None:
            self._read_from.reject()
        else:
            for scanner in self._scanners:
                scanner.restart(free_from)

    def _acquire(self, scanner: detector.Scanner, candidate: detector.Candidate) -> Reading:
        yield candidate.stop
        found = scanner.acquire(self._samples(candidate.start, candidate.stop), candidate)
        if found is None:
            return None
        return (yield from self._read(found, scanner.setting))

    @abstractmethod
    def _read(self, found: detector.Acquisition, setting: layout.Setting) -> Reading:
        """Reads what follows a preamble, and delivers it."""

    def _rows(self, start: int, grid: layout.Grid) -> Generator[int, None, ComplexArray]:
        """Waits for the samples of a grid that begins at `start`, and returns them."""
        stop = start + len(grid.known) * ROW_SAMPLES + SLACK
        yield stop
        return self._samples(start, stop)

    def _deliver(
        self,
        labels: tuple[int, int, int],
        payload: Equalised,
        start: int,
        demodulator: Demodulator,
        fit: Fit,
        rows: IntArray,
    ) -> None:
        """Makes a `Burst` of its run, number and fingerprint, and of the flat `payload` from these `rows`."""
        channel = fit.channel[rows]
        signal = max(float(np.vdot(channel, channel).real) / channel.size, 1e-12)
        present = rows[~fit.missing[rows]]
        noise = float(fit.variance[present].sum()) / len(present) if len(present) else fit.noise
        self._bursts.append(
            Burst(
                *labels,
                payload.symbols,
                *self.locate(max(start, self._began)),
                snr_db=10 * math.log10(signal / noise),
                power_dbfs=10 * math.log10(signal * demodulator.scale**2),
                noise_dbfs=self._floor_dbfs(start),
                cfo_hz=demodulator.cycles * self.sample_rate_hz,
                gain=payload.gain * np.float32(1 / math.sqrt(signal)),
                noise_variance=payload.variance,
            )
        )

    def _floor_dbfs(self, start: int) -> float:
        guard = self._samples(start + _FLOOR.start, start + _FLOOR.stop)
        if 2 * np.count_nonzero(guard) < len(guard) or start + _FLOOR.start < self._began:
            return SILENCE_DBFS
        centred = guard - guard.sum() / len(guard)
        floor = float(np.vdot(centred, centred).real) / (len(guard) - 1) / SAMPLES_PER_SYMBOL
        return 10 * math.log10(max(floor, 10 ** (SILENCE_DBFS / 10)))


class OfdmSynchroniser(GridSynchroniser):
    """Receives the bursts of the OFDM waveform, at the setting `lowest` and all above it.

    While several senders use one id, their bursts are left out: `shared_ids` counts them.
    """

    def __init__(self, sample_rate_hz: float, lowest: layout.Setting) -> None:
        settings = layout.SETTINGS[: lowest.number + 1]
        super().__init__(sample_rate_hz, [detector.Scanner(setting) for setting in settings])
        self._ids = SharedIds()
        self._wanted_run: int | None = None
        self._other_until = -math.inf  # where the latest header of another version ends

    def attend_to(self, run: int) -> None:
        self._wanted_run = run

    def _read(self, found: detector.Acquisition, setting: layout.Setting) -> Reading:
        grid = layout.plain_grid(setting, setting.header_rows)
        samples = yield from self._rows(found.start, grid)
        demodulator = Demodulator(samples, found)
        head = demodulator.fit_head(samples, grid)
        fields = _read_header(head, grid) or _read_header(demodulator.follow_fading(head, grid), grid)
        if fields is None:
            return None
        after_header = found.start + len(grid.known) * ROW_SAMPLES
        if fields.version != header.VERSION:
            # It may be a longer setting's header, misread, so the scanner of that setting must go on.
            if found.start >= self._other_until:
                self.other_version += 1
            self._other_until = after_header
            return None
        length = fields.payload_symbols
        if fields.setting != setting.number or not 1 <= length <= layout.MAX_PAYLOAD_SYMBOLS:
            return None
        if found.start < self._other_until:  # so it was
            self.other_version, self._other_until = self.other_version - 1, -math.inf

        self._header_end = after_header
        whole = layout.burst_grid(setting, length)
        if not fields.spread:
            whole = whole.knowing(grid.data_rows, header.encode(fields, setting.header_rows))
        samples = yield from self._rows(found.start, whole)
        if self._wanted_run not in (None, fields.run):
            return found.start + len(whole.known) * ROW_SAMPLES
        fit = demodulator.fit_burst(samples, whole)
        if not _ends_in_place(fit, head, whole):
            self.damaged += 1
            return after_header
        number = self._unwrap(fields.run, fields.count_low_bits)
        if self._ids.shared(fields.run, number):
            self.shared_ids[fields.run] += 1
        else:
            symbols, gain, variance = fit.equalised(whole.data_rows, bool(fields.spread))
            symbols, places = symbols * layout.scrambler(len(symbols)).conj(), layout.interleaver(length)
            payload = Equalised(symbols.take(places), gain.take(places), variance.take(places))
            labels = fields.run, number, fields.fingerprint
            self._deliver(labels, payload, found.start, demodulator, fit, whole.data_rows)
        return found.start + len(whole.known) * ROW_SAMPLES


def _read_header(head: Fit | None, grid: layout.Grid) -> header.Header | None:
    """Nothing before it says whether it is spread, so both are tried."""
    if head is None:
        return None
    plain = header.decode(head.equalised(grid.data_rows))
    return plain or header.decode(head.equalised(grid.data_rows, spread=True))


def _ends_in_place(fit: Fit, head: Fit, grid: layout.Grid) -> bool:
    """Whether the last midamble is there. After lost samples, something else is, or nothing."""
    last, (stray,) = estimator.measure_rows(fit.cells, grid.known, grid.full_rows[-1:])
    received = float(np.vdot(last, last).real) / last.size
    signal = head.mean_power(-1)
    something_else = stray > 4 * head.noise and stray > 0.3 * received
    # A midamble in a deep fade is too weak to show in the power, but it still matches the channel.
    match = abs(np.vdot(head.channel[-1], last)) ** 2 / (signal * last.size + 1e-12)
    nothing = signal > head.noise and received < 4 * head.noise and match < 6 * received
    return not (fit.missing[-1] or something_else or nothing)


class Dot11Synchroniser(GridSynchroniser):
    """Receives 802.11a/g/p frames. It gives every frame whose SIGNAL field holds, for its FCS to judge."""

    def __init__(self, sample_rate_hz: float) -> None:
        super().__init__(sample_rate_hz, [detector.Scanner(layout.LEGACY), detector.RepeatScanner()])
        self._frames = 0

    def _read(self, found: detector.Acquisition, setting: layout.Setting) -> Reading:
        grid = layout.plain_grid(setting, 1)
        samples = yield from self._rows(found.start, grid)
        demodulator = Demodulator(samples, found)
        head = demodulator.fit_head(samples, grid)
        symbols, _, variance = head.equalised(grid.data_rows)
        signal = signal_field.read(symbols[0], variance[0])
        at_start = head.mean_power(-1)
        if signal is None or at_start < _LEAST_DOT11_SNR * head.noise:
            return None

        self._header_end = found.start + len(grid.known) * ROW_SAMPLES
        whole = layout.plain_grid(setting, 1 + signal.data_symbols)
        samples = yield from self._rows(found.start, whole)
        fit = demodulator.fit_burst(samples, whole)
        symbols, gain, variance = fit.equalised(whole.data_rows)
        payload = Equalised(symbols.ravel(), gain.ravel(), variance.ravel())
        self._deliver((0, self._frames, 0), payload, found.start, demodulator, fit, whole.data_rows)
        self._frames += 1
        # One bit of parity guards the length, so what does not clearly last that long is searched again.
        at_end = fit.mean_power(-1)
        lasts = not fit.missing[-1] and at_start / 2 < at_end and fit.variance[-1] < at_end / 10
        return found.start + len(whole.known if lasts else grid.known) * ROW_SAMPLES

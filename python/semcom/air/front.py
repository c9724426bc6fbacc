"""`Air` itself: its arguments, and its life from the first call to the end of the process."""

import atexit
import os
import threading
import warnings
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from semcom.air.call import Format
from semcom.air.payload import Payload
from semcom.air.reception import Reception, Totals
from semcom.air.recordings import Recorder, Replay
from semcom.errors import InputError, require
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS, DEFAULT_SAMPLE_RATE_HZ
from semcom.modem.waveform import OWN_MODEL_WAVEFORM, Waveform, named, require_numbered, sender_id
from semcom.recording import open_recording

if TYPE_CHECKING:
    from semcom.air.benches import Bench

LOWEST_SNR_DB, HIGHEST_SNR_DB = -60.0, 150.0


class AirWarning(UserWarning):
    """Bursts were lost, an SNR was not reached, or a replay is not as it was recorded."""


class Air:
    """Sends arrays through a link, and gives back what arrives.

    It opens on first use, and closes with its `with` block, at `close()` or when the process ends. Any thread
    may call it, and calls take turns.

    Args:
        to: The transmitter: `usrp:ARGS`, `soapy:ARGS`, or a `tcp://HOST:PORT` to bind. With neither this nor
            `source`, the link is the channel block.
        source: The receiver, in the same way, or a socket to connect to. By default it is `to`.
        snr_db: The payload's Es/N0, against the mean power of each call. None leaves the link as it is.
        waveform: The name of one that sends bursts: `ofdm`, `burst` or a plug-in's.
        min_snr_db: For `ofdm`, the lowest Es/N0 at which bursts must be found, from -10 dB up. By default
            each call chooses it from its SNR. Added noise needs no low setting.
        dft_spread: For `ofdm`, spreads the symbols by a DFT, which lowers the peaks of the samples.
        record: A `.sigmf-meta` file to keep the samples in, with what was sent.
        replay: Such a recording, which then answers the same calls. No radio is opened.
        freq: The radios' frequency, in hertz.
        rate: The sample rate, in samples a second. The default is 1e6.
        tx_gain: The transmitting radio's gain, in dB.
        rx_gain: The receiving radio's gain, in dB.
        skip_zeros: Leaves symbols that are exactly zero off the air, and out of the mean power.
        seed: Of the channel block, and of added noise.
        overwrite: Lets `record` replace a recording.
        snr_by: How `snr_db` is reached: by added "noise", or by the "level" at which bursts arrive. The
            default is the first on a radio or a socket, and the second on the channel block.
        burst_symbols: The most symbols in one burst. The default is the waveform's limit.
        scramble: Multiplies each symbol by 1 or -1 on the air, so that any payload has a flat spectrum.
        level_dbfs: The level at which a payload's mean power goes out.
        timeout_s: How long a radio or a socket may stay silent after a burst was due.
        tolerance: In a replay, how far a symbol may lie from the recorded one, over its size plus the RMS.
        tx_antenna: The transmitting radio's port.
        rx_antenna: The receiving radio's port.
        lo_offset: Of both radios, in hertz.
        clock_source: Of both radios.
        **channel: Settings of the Distance Channel block, such as `doppler_hz` or `backoff_db`. With
            `equal_peak_db`, each burst's largest sample lies so far above the level. With `spectrum=True`,
            `summary` has the PAPR and the out-of-band power behind the amplifier.

    Attributes:
        last: The `Reception` of the latest call, or None before the first.
        waveform: What carries the calls, with the settings that were given.

    >>> import numpy as np
    >>> from semcom.air import Air
    >>> with Air(snr_db=10) as air:
    ...     received = air.send(np.ones((64, 500), np.float32))
    >>> received.shape, round(air.last.snr_db)
    ((64, 500), 10)
    """

    def __init__(
        self,
        to: str | None = None,
        source: str | None = None,
        *,
        snr_db: float | None = None,
        waveform: str = OWN_MODEL_WAVEFORM,
        min_snr_db: float | None = None,
        dft_spread: bool = False,
        record: str | Path | None = None,
        replay: str | Path | None = None,
        freq: float | None = None,
        rate: float | None = None,
        tx_gain: float = 0.0,
        rx_gain: float = 0.0,
        skip_zeros: bool = False,
        seed: int = 0,
        overwrite: bool = False,
        snr_by: str | None = None,
        burst_symbols: int | None = None,
        scramble: bool = True,
        level_dbfs: float = DEFAULT_LEVEL_DBFS,
        timeout_s: float = 3.0,
        tolerance: float = 2e-3,
        tx_antenna: str = "",
        rx_antenna: str = "",
        lo_offset: float = 0.0,
        clock_source: str = "",
        **channel: Any,
    ) -> None:
        require(
            not (record and replay), "a replay is not recorded again: give `record` or `replay`, not both"
        )
        require(to or not source, f"{source} only receives: name the transmitter with `to`")
        require(snr_by in (None, "noise", "level"), f"snr_by is 'noise' or 'level', not {snr_by!r}")
        require(isinstance(seed, int | np.integer) and seed >= 0, "the seed must be a whole number from 0 up")
        require(timeout_s > 0 and 0 <= tolerance < 1, "timeout_s must be above 0, and tolerance from 0 to 1")
        require(-100 <= level_dbfs <= 0, "the level must lie between -100 and 0 dBFS")
        self.snr_db = snr_db
        self.last: Reception | None = None
        self._skip_zeros = bool(skip_zeros)

        link: Bench | Replay
        if replay:
            link = Replay(open_recording(replay), tolerance)
        else:
            from semcom.air import benches  # a replay needs no GNU Radio

            rate = rate or channel.get("sample_rate_hz")
            channel.pop("sample_rate_hz", None)
            carrier = named(waveform, min_snr_db=min_snr_db, dft_spread=dft_spread)
            form = _format(carrier, rate, sender_id(None if to else 0), burst_symbols, scramble)
            if to:
                benches.check_channel_settings(channel)
                require(not channel, f"{', '.join(channel)} is for the channel block: leave it out with `to`")
                tuning = freq, form.sample_rate_hz
                ends = (
                    benches.Endpoint(str(to), *tuning, tx_gain, tx_antenna, lo_offset, clock_source),
                    benches.Endpoint(
                        str(source or to), *tuning, rx_gain, rx_antenna, lo_offset, clock_source
                    ),
                )
                link = benches.RadioBench(form, level_dbfs, int(seed), ends, snr_by == "level", timeout_s)
            else:
                link = benches.ChannelBench(form, level_dbfs, int(seed), snr_by == "noise", channel)
            link.adapts = min_snr_db is None
            if record:
                link.recorder = _recorder(Path(record), form, freq, self._skip_zeros, not to, overwrite)
        self.waveform = link.form.waveform
        self._session = Session(link)
        weakref.finalize(self, self._session.abandon).atexit = False

    @property
    def snr_db(self) -> float | None:
        """What each call asks for, unless it says otherwise. It may change between calls."""
        return self._snr_db

    @snr_db.setter
    def snr_db(self, value: float | None) -> None:
        self._snr_db = _checked_snr_db(value)

    def send(self, x: ArrayLike, snr_db: float | None = None) -> np.ndarray:
        """What arrives of `x`, with its shape, type and scale. The part of a lost burst is zeros.

        Args:
            x: Finite numbers of any shape, up to 2^26 complex symbols. Real values pair up as i, q in the
                order of the flattened array.
            snr_db: For this call alone.
        """
        return self._exchange(x, snr_db).payload

    def exchange(self, x: ArrayLike, snr_db: float | None = None) -> Reception:
        """As `send`, but gives the whole `Reception`. Another thread's call may replace it in `last`."""
        return self._exchange(x, snr_db)

    def summary(self) -> dict[str, Any]:
        """Totals over all calls so far, as plain values that JSON takes."""
        return self._session.summary()

    def open(self) -> None:
        """Opens the radios and starts the flowgraph, which the first call would otherwise do."""
        self._session.open()

    def close(self) -> None:
        """Gives the radios back, and finishes the recording. `last` and `summary` stay."""
        self._session.close()

    def __enter__(self) -> "Air":
        self.open()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._session.close(failing=kind is not None)

    def _exchange(self, x: ArrayLike, snr_db: float | None) -> Reception:
        snr_db = self.snr_db if snr_db is None else _checked_snr_db(snr_db)
        reception, texts = self._session.exchange(Payload.of(x, self._skip_zeros), snr_db)
        self.last = reception
        for text in texts:
            warnings.warn(text, AirWarning, stacklevel=3)
        return reception


class Session:
    """A link from its opening to its closing. It does not refer to its `Air`, which can so be collected."""

    def __init__(self, link: "Bench | Replay") -> None:
        self._link, self._totals = link, Totals()
        self._turn = threading.RLock()
        self._process: int | None = None  # the one that opened it
        self._closed = self._told_of_snr = self._told_of_change = False

    def open(self) -> None:
        self._require_own_process()
        with self._turn:
            require(not self._closed, "this link has been closed: make a new one")
            if self._process is not None:
                return
            if isinstance(self._link, Replay):
                for text in self._link.warnings:
                    warnings.warn(text, AirWarning, stacklevel=4)
            else:
                self._link.open()
            self._process = os.getpid()
            atexit.register(self.close)

    def exchange(self, given: Payload, snr_db: float | None) -> tuple[Reception, list[str]]:
        """The call's result, and what the caller is to be warned of."""
        self._require_own_process()
        with self._turn:
            self.open()
            reception = self._link.exchange(given, snr_db)
            self._totals.add(reception)
            return reception, [text for text in (self._change(), self._shortfall(reception)) if text]

    def _change(self) -> str | None:
        """Of the first call that a replay answers otherwise than the link did."""
        link = self._link
        if not isinstance(link, Replay) or not link.changed or self._told_of_change:
            return None
        self._told_of_change = True
        return (
            f"call {link.done:,} of {link.path} gives other symbols than it did on the link, since its "
            "samples or the receiver have changed: `summary()` counts such calls"
        )

    def _shortfall(self, reception: Reception) -> str | None:
        """Of each call that lost bursts, and of the first other one that missed its SNR."""
        if reception.lost:
            text = (
                f"{reception.lost:,} of {reception.bursts:,} bursts were lost, and their symbols are zeros: "
                "`last.erased` marks them, and `summary()` counts all that were lost"
            )
            if reception.snr_by in ("channel", "level"):
                text += '. If the SNR is too low for the waveform, give snr_by="noise"'
            if reception.min_snr_db is not None:
                text += f". They were sent with min_snr_db={reception.min_snr_db:g}"
            return text
        if reception.reached or self._told_of_snr:
            return None
        self._told_of_snr = True
        return (
            f"an SNR of {reception.requested_snr_db:g} dB was not reached, and the payload has "
            f"{reception.snr_db:.1f} dB: `last.reached` tells of each call, and `summary()` counts them"
        )

    def summary(self) -> dict[str, Any]:
        with self._turn:
            return self._totals.summary() | self._link.counts()

    def close(self, failing: bool = False) -> None:
        """With `failing`, an error is on its way to the caller, and nothing is added to it."""
        link = self._link
        if self._closed or self._process not in (None, os.getpid()):
            return
        if self._process is not None and not isinstance(link, Replay):
            link.hang_up()
        with self._turn:
            was_open, self._closed = self._process is not None and not self._closed, True
            atexit.unregister(self.close)
            if not was_open:
                return
            if not isinstance(link, Replay):
                link.close()
            elif link.done < link.total and not failing:
                text = f"the replay of {link.path} stopped early, after {link.done:,} of {link.total:,} calls"
                warnings.warn(text, AirWarning, stacklevel=3)

    def abandon(self) -> None:
        """The collector may run in one of the flowgraph's own threads, which could not wait for its end."""
        if threading.get_ident() == threading.main_thread().ident:
            self.close()
        elif not self._closed:
            threading.Thread(target=self.close).start()

    def _require_own_process(self) -> None:
        require(
            self._process in (None, os.getpid()),
            "this link was opened by another process, whose threads a fork leaves behind: make one here",
        )


def _checked_snr_db(value: Any) -> float | None:
    if value is None:
        return None
    try:
        snr_db = float(np.asarray(value).item())
    except (TypeError, ValueError) as error:
        raise InputError(f"snr_db is one number for a whole call, not {value!r:.60}") from error
    require(
        LOWEST_SNR_DB <= snr_db <= HIGHEST_SNR_DB,
        f"snr_db lies between {LOWEST_SNR_DB:g} and {HIGHEST_SNR_DB:g} dB, not at {snr_db:g}, or is None",
    )
    return snr_db


def _format(
    waveform: Waveform, rate: float | None, run: int, burst_symbols: int | None, scramble: bool
) -> Format:
    require(
        waveform.coherent and not waveform.scheduled,
        f"the {waveform.name} waveform carries only payloads that its receiver knows: use ofdm or burst",
    )
    require_numbered(waveform)
    most = waveform.max_symbols if burst_symbols is None else burst_symbols
    require(
        most in range(1, waveform.max_symbols + 1), f"a burst carries 1 to {waveform.max_symbols} symbols"
    )
    rate_hz = float(DEFAULT_SAMPLE_RATE_HZ if rate is None else rate)
    require(1e3 <= rate_hz <= 1e9, f"a sample rate lies between 1e3 and 1e9 S/s, not at {rate_hz:g}")
    return Format(waveform, rate_hz, run, int(most), bool(scramble))


def _recorder(path: Path, *arguments: Any) -> Recorder:
    try:
        return Recorder(path, *arguments)
    except InputError as error:
        raise InputError(str(error).replace("--force", "overwrite=True")) from None

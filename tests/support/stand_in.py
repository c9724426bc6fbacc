"""A strict stand-in for gr-uhd's blocks on a B210 or an X310, with a simulated cable between them.

`python stand_in.py SCRIPT|-m MODULE ARGS...` runs a program with it in place, so no radio is searched for.
gr-soapy's blocks stay real: under `soapy_radios.environment()` they find that module, and otherwise none.
STAND_IN holds the settings of both as JSON. What they saw, and each breach of contract, goes to radio.json.
"""

import atexit
import ctypes
import json
import os
import queue
import runpy
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pmt
from gnuradio import gr, soapy, uhd

SETTINGS = {
    "snr_db": 40.0,
    "cfo": 0.004,
    "overflow_every": 0,
    "underflows": 0,
    "air": None,  # a file of complex float32, from a transmitter to a receiver
    "air_rate": None,  # these four are for soapy_radios.cpp
    "air_centre": None,
    "lose_at": None,
    "newest": None,
    "unlocked": False,
    "patience_s": 5.0,  # how long a radio's clock waits for a busy test machine; 0 is real time
    "latency_s": None,  # makes a USRP receive in real time, a packet at a time, and this late
    "stall": None,  # [bursts, seconds]: the host stands still before the sink gets that burst
    "unity_gains": None,  # [transmit, receive] in dB: a USRP's gains then act, and its converter clips
    "hang": None,  # the sink takes no more after this many bursts
}
SETTINGS |= json.loads(os.environ.get("STAND_IN", "{}"))
LOSS, DC = 0.3, 0.002
NOISE = LOSS * 10 ** ((-14 - SETTINGS["snr_db"]) / 20)
CONVERTER_NOISE = 4e-5
OVERFLOW_SAMPLES = 1000
FIRST_S = 12.5  # on a USRP's clock
SOAPY_LOG = Path("soapy.log").absolute()
ANTENNAS = {True: ["TX/RX"], False: ["TX/RX", "RX2"]}
# Gains are by whether it transmits. A B210 fits its master clock to the rate. The X310 has a UBX.
B210 = {"name": "B210", "frequency": (50e6, 6e9), "rate": (62.5e3, 61.44e6), "clock_hz": None, "packet": 2040}
B210 |= {"gain": {True: (0, 89.75, 0.25), False: (0, 76, 1)}, "banks": ["FP0", "RXA", "TXA"]}
X310 = {"name": "X310", "frequency": (10e6, 6e9), "rate": (200e6 / 1016, 200e6), "clock_hz": 200e6}
X310 |= {"gain": dict.fromkeys((True, False), (0, 31.5, 0.5)), "banks": ["FP0A", "FP0B"], "packet": 1996}

log = {"opened": [], "calls": [], "breaches": [], "bursts": 0, "samples": 0, "overflows": 0, "peak": 0.0}
log |= {"late": 0, "timed": 0, "ahead_s": 0.0, "gpio": [], "received_peak": 0.0}
cable = queue.Queue()
sent = []


def breach_unless(condition, text):
    if not condition:
        log["breaches"].append(text)


class Clock:
    """The radios' time. Unless it is to be real, it misses a pause in which nobody looked at it."""

    def __init__(self):
        self.time_s, self.seen_s, self.lock = FIRST_S, time.monotonic(), threading.Lock()

    def __call__(self):
        with self.lock:
            before_s, self.seen_s = self.seen_s, time.monotonic()
            real = not SETTINGS["patience_s"] or SETTINGS["latency_s"] is not None
            self.time_s += min(self.seen_s - before_s, np.inf if real else 0.003)  # under a feeder's bite
            return self.time_s


clock = Clock()


class Sink(gr.sync_block):
    def begin(self, length_tag):
        gr.sync_block.__init__(self, "stand-in sink", [np.complex64], None)
        self.message_port_register_out(pmt.intern("async_msgs"))
        self.length_tag, self.left, self.late, self.ends_s = length_tag, 0, False, 0.0
        self.place = self.aired = None  # on the clock, in samples: the next one, and the end of those sent

    def start(self):
        breach_unless({"frequency", "rate", "gain"} <= self.values.keys(), "it transmits before it is tuned")
        for code in ["burst_ack"] + ["underflow"] * SETTINGS["underflows"]:
            self.report(code)
        return True

    def report(self, code):
        event = pmt.dict_add(pmt.make_dict(), pmt.intern("event_code"), pmt.list1(pmt.intern(code)))
        seconds, fraction = divmod(clock(), 1)
        event = pmt.dict_add(
            event, pmt.intern("time_spec"), pmt.cons(pmt.from_long(int(seconds)), pmt.from_double(fraction))
        )
        self.message_port_pub(pmt.intern("async_msgs"), pmt.cons(pmt.intern("uhd_async_msg"), event))

    def work(self, inputs, outputs):
        if SETTINGS["hang"] == log["bursts"] and not self.left:
            time.sleep(0.01)
            return 0
        samples, first, rate = inputs[0][:20_000], self.nitems_read(0), self.values["rate"]
        tags = [(t.offset - first, str(t.key), t.value) for t in self.get_tags_in_window(0, 0, len(samples))]
        breach_unless(not {key for _, key, _ in tags} & {"tx_sob", "tx_eob"}, "tx_sob corrupts bursts")
        cuts = [at for at, key, _ in tags if at and key in (self.length_tag, "tx_time")]
        samples, tags = samples[: min(cuts, default=None)], {key: value for at, key, value in tags if not at}
        if self.length_tag in tags:
            breach_unless(not self.left, "tP: a burst began inside another")
            breach_unless(not samples[:16].any() or "unpadded" in SETTINGS, "a burst is not padded")
            self.left = pmt.to_long(tags[self.length_tag])
        if "tx_time" in tags:
            seconds, fraction = (pmt.tuple_ref(tags["tx_time"], n) for n in (0, 1))
            place = pmt.to_uint64(seconds) * rate + pmt.to_double(fraction) * rate
            breach_unless(abs(place - round(place)) < 0.01, "a time lies between two samples")
            self.place = round(place)
            log["timed"] += 1
        if tags.keys() & {self.length_tag, "tx_time"}:
            self.begin_burst(rate)
        if self.length_tag:
            breach_unless(self.left, "tG: samples outside a burst are dropped")
            samples = samples[: self.left or None]
            self.left = max(0, self.left - len(samples))
            breach_unless(self.left or not samples[-8:].any() or "unpadded" in SETTINGS, "a tail is cut off")
        if not self.late:
            self.radiate(samples.copy(), rate)
        if self.place is not None:  # gr-uhd never clears a time: a burst without one follows on from the last
            self.place += len(samples)
        return len(samples)

    def begin_burst(self, rate):
        slack_s = SETTINGS["patience_s"]
        if SETTINGS["stall"] and SETTINGS["stall"][0] == log["bursts"] + log["late"]:
            clock.time_s, slack_s = clock.time_s + SETTINGS["stall"][1], 0
        self.late = self.place is not None and self.place < max((clock() - slack_s) * rate, self.aired or 0)
        log["late" if self.late else "bursts"] += self.late or bool(self.length_tag)
        if self.late:
            self.report("time_error")

    def radiate(self, samples, rate):
        pieces = [samples]
        if self.place is None:
            self.ends_s = max(self.ends_s, clock()) + len(samples) / rate
        else:
            pieces.insert(0, np.zeros(self.place - (self.aired or self.place), np.complex64))
            self.aired = self.place + len(samples)
            self.ends_s = self.aired / rate
        log["ahead_s"] = max(log["ahead_s"], self.ends_s - len(samples) / rate - clock())
        log["samples"] += len(samples)
        log["peak"] = max(log["peak"], float(np.abs(samples).max()))
        cable.put((np.concatenate(pieces) * self._amplification(), self.left > 0 or not self.length_tag))
        sent.extend(pieces if SETTINGS["air"] else ())

    def stop(self):
        whole = not self.left and clock() >= self.ends_s
        breach_unless(whole or "may_cut" in SETTINGS, "it was stopped before its last burst was out")
        if SETTINGS["air"]:
            np.concatenate(sent).tofile(SETTINGS["air"])
        return True


class Source(gr.sync_block):
    def begin(self):
        gr.sync_block.__init__(self, "stand-in source", None, [np.complex64])
        self.rng, self.tag_next = np.random.default_rng(0), True
        self.held, self.inside, self.clock, self.since_overflow = np.empty(0), False, 0, 0

    def start(self):
        self.first_s = clock()
        if SETTINGS["air"]:
            cable.put((np.fromfile(SETTINGS["air"], np.complex64), False))
        return True

    def take(self, count):
        """The next samples on the cable, which is silent between bursts."""
        if not len(self.held):
            try:
                self.held, self.inside = cable.get(timeout=1.0 if self.inside else 0.004)
            except queue.Empty:
                self.held, self.inside = np.zeros(2000), False
        samples, self.held = self.held[:count], self.held[count:]
        self.clock += len(samples)
        self.since_overflow += len(samples) * bool(samples.any())
        return samples

    def work(self, inputs, outputs):
        if 0 < SETTINGS["overflow_every"] <= self.since_overflow:
            stop = self.clock + OVERFLOW_SAMPLES
            while self.clock < stop:
                self.take(stop - self.clock)
            self.since_overflow, self.tag_next = 0, True
            log["overflows"] += 1
        if self.tag_next:
            seconds, fraction = divmod(self.first_s + self.clock / self.values["rate"], 1)
            values = {
                "rx_time": pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(fraction)),
                "rx_rate": pmt.from_double(self.values["rate"]),
                "rx_freq": pmt.from_double(self.values["frequency"] + 0.004),
            }
            for key, value in values.items():
                self.add_item_tag(0, self.nitems_written(0), pmt.intern(key), value)
        self.tag_next = False
        samples = self.take(min(len(outputs[0]), self.model["packet"]))
        if SETTINGS["latency_s"] is not None:
            ready_s = self.first_s + self.clock / self.values["rate"] + SETTINGS["latency_s"]
            time.sleep(max(ready_s - clock(), 0))
        turn = np.exp(2j * np.pi * SETTINGS["cfo"] * np.arange(self.clock - len(samples), self.clock))
        noise = NOISE * self.rng.standard_normal(2 * len(samples)).view(complex)
        heard = (LOSS * samples * turn + noise) * self._amplification() + DC
        if SETTINGS["unity_gains"]:
            parts = heard.view(float) + CONVERTER_NOISE * self.rng.standard_normal(2 * len(samples))
            log["received_peak"] = max(log["received_peak"], float(np.abs(parts).max(initial=0)))
            heard = parts.clip(-1, 1).view(complex)
        outputs[0][: len(samples)] = heard
        return len(samples)


def getter(key):
    return lambda self, channel=0: self.values[key]


class Usrp:
    """It clips a setting to its range, and reports what it reached. `addr=` or `type=x300` names an X310."""

    get_samp_rate, get_center_freq, get_gain = getter("rate"), getter("frequency"), getter("gain")
    get_antenna, get_clock_source = getter("antenna"), getter("clock")

    def open(self, library, arguments, transmit):
        breach_unless("=" in arguments, "empty arguments would search the network")
        log["opened"].append([library, arguments, "tx" if transmit else "rx"])
        if "absent" in arguments:
            raise RuntimeError(f"LookupError: KeyError: No devices found for ----->\n{arguments}")
        self.model = X310 if "addr=" in arguments or "x300" in arguments else B210
        self.transmit, self.values = transmit, {"antenna": ANTENNAS[transmit][-1], "clock": "internal"}
        self.lock_polls = 0

    def _amplification(self):
        unity_db = SETTINGS["unity_gains"]
        return 10 ** ((self.values["gain"] - unity_db[not self.transmit]) / 20) if unity_db else 1

    def _store(self, key, value, channel=0, reached=None):
        breach_unless(channel == 0 and isinstance(channel, int), f"{key} was set on channel {channel}")
        log["calls"].append([key, value])
        self.values[key] = value if reached is None else float(reached)

    def set_samp_rate(self, rate):
        clipped, clock_hz = np.clip(rate, *self.model["rate"]), self.model["clock_hz"]
        self._store("rate", rate, reached=clock_hz / round(clock_hz / clipped) if clock_hz else clipped)

    def get_samp_rates(self):
        return uhd.meta_range_t(*self.model["rate"])

    def set_center_freq(self, request, channel):
        self._store(
            "frequency", request.target_freq, channel, self.get_freq_range(0).clip(request.target_freq)
        )
        if request.rf_freq_policy == uhd.tune_request.POLICY_MANUAL:
            self._store("lo_offset", request.rf_freq - request.target_freq)

    def get_freq_range(self, channel):
        return uhd.meta_range_t(*self.model["frequency"])

    def set_gain(self, gain, channel):
        self._store("gain", gain, channel, self.get_gain_range(0).clip(gain, True))

    def get_gain_range(self, channel):
        return uhd.meta_range_t(*map(float, self.model["gain"][self.transmit]))

    def set_antenna(self, name, channel):
        self._store("antenna", name, channel)

    def get_antennas(self, channel):
        return ANTENNAS[self.transmit]

    def set_clock_source(self, source, board):
        self._store("clock", source, board)

    def get_clock_sources(self, board):
        return ["internal", "external", "gpsdo"]

    def get_mboard_sensor_names(self, board):
        return ["ref_locked"]

    def get_mboard_sensor(self, name, board):
        self.lock_polls += 1  # a loop takes a while to lock
        return uhd.sensor_value_t(
            name, self.lock_polls > 2 and not SETTINGS["unlocked"], "locked", "unlocked"
        )

    def get_time_now(self, board=0):
        return uhd.time_spec(clock())

    def get_gpio_banks(self, board):
        return self.model["banks"]

    def set_gpio_attr(self, bank, attr, value, mask=0xFFFFFFFF, board=0):
        if bank not in ("FP0", *self.model["banks"]):  # an X310 takes FP0, though it does not list it
            raise RuntimeError(f"The hardware has no GPIO bank `{bank}'")
        log["gpio"].append([clock(), bank, attr, value, mask])

    def get_usrp_info(self, channel):
        return {"mboard_id": self.model["name"], "mboard_serial": "31A5F2B", "mboard_name": "MyB210"}


class UsrpSink(Usrp, Sink):
    def __init__(self, device_addr, stream_args, tsb_tag_name=""):
        self.begin(tsb_tag_name)
        breach_unless(stream_args.cpu_format == "fc32", "the host format is not complex float")
        self.open("usrp", device_addr, True)


class UsrpSource(Usrp, Source):
    def __init__(self, device_addr, stream_args):
        self.begin()
        breach_unless(stream_args.cpu_format == "fc32", "the host format is not complex float")
        self.open("usrp", device_addr, False)


def install_soapy():
    """Hands the module its settings, and makes sure that no other can be loaded."""
    os.environ.setdefault("SOAPY_SDR_ROOT", os.devnull)
    names = ("air", "air_rate", "air_centre", "lose_at", "newest", "cfo", "patience_s")
    settings = {name: SETTINGS[name] for name in names if SETTINGS[name]}
    settings |= {"loss": LOSS, "noise": NOISE, "dc": DC, "unlocked": int(SETTINGS["unlocked"])}
    os.environ["STAND_IN_SOAPY"] = ",".join(f"{k}={v}" for k, v in (settings | {"log": SOAPY_LOG}).items())
    SOAPY_LOG.write_text("")
    list_modules, count = ctypes.CDLL(soapy.soapy_python.__file__).SoapySDR_listModules, ctypes.c_size_t()
    list_modules.restype = ctypes.POINTER(ctypes.c_char_p)
    modules = list_modules(ctypes.byref(count))[: count.value]
    assert all(each.endswith(b"/radios.so") for each in modules), f"real drivers are in reach: {modules}"


def write_log():
    for key, value in map(json.loads, SOAPY_LOG.read_text().splitlines()):
        if key in ("opened", "breach"):
            log["opened" if key == "opened" else "breaches"].append(value)
        elif key in ("discarded", "underflows", "samples", "held_s"):
            log[key] = value
        else:
            log["calls"].append([key, value])
    breach_unless(not log.get("discarded") or "may_cut" in SETTINGS, "bursts were left in the driver's queue")
    Path("radio.json").write_text(json.dumps(log))


def install():
    invented = [name for name in vars(Usrp) if not hasattr(uhd.usrp_source, name)]
    assert [name for name in invented if not name.startswith("_")] == ["open"], invented
    uhd.usrp_sink, uhd.usrp_source = UsrpSink, UsrpSource
    install_soapy()
    atexit.register(write_log)


if __name__ == "__main__":
    install()
    module = sys.argv[1] == "-m"
    sys.argv = sys.argv[1 + module :]
    (runpy.run_module if module else runpy.run_path)(sys.argv[0], run_name="__main__")

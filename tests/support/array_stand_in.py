"""Strict stand-ins for pyadi-iio and for a USRP's GPIO pins, with a source in front of each array.

`python array_stand_in.py ARGS...` runs `gr-semcom ARGS` with them in place, so no device is searched for.
What they saw, and each breach of a vendor's contract, goes to array.json.
"""

import atexit
import fcntl
import json
import os
import sys
import threading
import time
import types
from pathlib import Path

import numpy as np

SINE = 0.25  # of the source, before an ADAR1000
SOURCE_HZ = float(os.environ.get("STAND_IN_SOURCE_HZ", 10.525e9))  # before a Phaser
GPIO_BEAM, GPIO_PINS, GPIO_STROBE = 11, (4, 2, 7, 0), 6
BANK_PINS, WRITE_S = {"B210": 8, "X310": 12}, 0.003
log = {"opened": [], "breaches": [], "latched": [], "timed": 0}


def breach_unless(condition, text):
    if not condition:
        log["breaches"].append(text)


class Strict:
    """The real classes take any attribute in silence. These take only those that are properties there."""

    PROPERTIES = ()

    def __setattr__(self, name, value):
        breach_unless(name in self.PROPERTIES, f"{type(self).__name__} has no {name}")
        vars(self)[name] = value


class Element(Strict):
    PROPERTIES = ("rx_enable", "rx_gain", "rx_phase", "rx_attenuator")
    rx_enable, rx_gain, rx_phase, rx_attenuator = False, 0, 0.0, True

    def weight(self):
        breach_unless(type(self.rx_gain) is int and 0 <= self.rx_gain <= 127, "a gain is 0 to 127")
        breach_unless(0 <= self.rx_phase < 360 and self.rx_phase % 2.8125 == 0, "a phase is off the steps")
        gain = self.rx_enable * self.rx_gain / 127 * (0.1 if self.rx_attenuator else 1)
        return gain * np.exp(1j * np.radians(self.rx_phase))


class Chip(Strict):
    PROPERTIES = ("sequencer_enable", "beam_mem_enable", "rx_vga_enable", "rx_vm_enable", "rx_lna_enable")
    PROPERTIES += ("tr_source", "mode")
    mode, beam_mem_enable = "disabled", True


class Adar1000Array(Strict):
    latest = None

    def __init__(self, uri="", chip_ids=None, device_map=None, element_map=None, device_element_map=None):
        breach_unless(uri, "an empty address would search the network")
        log["opened"].append(uri)
        if "absent" in uri:
            raise Exception("No device found")
        assert len(chip_ids) == np.size(device_map) == np.size(element_map) / 4 == len(device_element_map)
        elements = {number: Element() for number in element_map[0]}
        devices = {label: Chip() for label in chip_ids}
        for number, chip in enumerate(devices.values(), 1):
            vars(chip)["channels"] = [elements[each] for each in device_element_map[number]]
        vars(self).update(elements=elements, devices=devices, weights=np.zeros(len(elements)))
        Adar1000Array.latest = self

    def latch_rx_settings(self):
        ready = all(chip.mode == "rx" and not chip.beam_mem_enable for chip in self.devices.values())
        breach_unless(ready, "a chip is not receiving from its registers")
        vars(self)["weights"] = np.array([element.weight() for element in self.elements.values()])


class Phaser(Adar1000Array):
    PROPERTIES = ("lo",)

    def __init__(self, uri=None):
        super().__init__(
            uri, ["BEAM0", "BEAM1"], [[1], [2]], [range(1, 9)], {1: [7, 8, 5, 6], 2: [3, 4, 1, 2]}
        )

    def configure(self, device_mode="rx"):
        for chip in self.devices.values():
            chip.mode, chip.beam_mem_enable = device_mode, False
            for channel in chip.channels:
                channel.rx_enable, channel.rx_gain = True, 127


class Ad9361(Strict):
    """Each buffer was filled before it was asked for."""

    PROPERTIES = ("rx_enabled_channels", "sample_rate", "rx_rf_bandwidth", "rx_lo", "rx_buffer_size")
    PROPERTIES += tuple(
        f"{name}_chan{n}"
        for name in ("gain_control_mode", "rx_hardwaregain", "tx_hardwaregain")
        for n in "01"
    )

    def __init__(self, uri=""):
        breach_unless(uri, "an empty address would search the network")
        log["opened"].append(uri)
        kernel = types.SimpleNamespace(set_kernel_buffers_count=lambda n: vars(self).update(filled=[0] * n))
        vars(self).update(_rxadc=kernel, filled=[0] * 4, rng=np.random.default_rng(0))

    def rx(self):
        array = Adar1000Array.latest
        breach_unless(self.gain_control_mode_chan0 == "manual", "an AGC would hide the beams' differences")
        # A Phaser's LO lies above its source. The Pluto's filter passes nothing else but noise and DC.
        offset_hz = array.lo - SOURCE_HZ - self.rx_lo if isinstance(array, Phaser) else 1e6
        passed = abs(offset_hz) < self.rx_rf_bandwidth / 2
        tone = passed * np.exp(2j * np.pi * offset_hz / self.sample_rate * np.arange(self.rx_buffer_size))
        received = array.weights * np.exp(1j * np.pi * SINE * np.arange(len(array.weights)))
        halves = received.reshape(len(self.rx_enabled_channels), -1).sum(1)
        self.filled.append(100 * np.outer(halves, tone))
        noise = self.rng.normal(size=(len(halves), 2 * len(tone))).view(complex)
        channels = list(self.filled.pop(0) + 30 + noise)
        return channels if len(channels) > 1 else channels[0]


def pattern(beam):
    """The amplitude that each beam of an array that takes an index receives."""
    return 0.8 / (1 + np.abs(beam - GPIO_BEAM))


class AirKit:
    """A driver whose array feeds a Soapy stand-in's air, a FIFO at 1 MS/s.

    A real converter is never late, but the stand-in's is when the machine is busy. So the meter's clock
    is made to count the air's samples, which go only as fast as the stand-in takes them.
    """

    beams, CHUNK = 16, 2048

    def __init__(self):
        from semcom.blocks.beam import power_meter

        self.beam, self.now_s, self.lock = 0, 0.0, threading.Lock()
        power_meter.time = types.SimpleNamespace(monotonic=lambda: self.now_s)
        self.air = os.open("air", os.O_RDWR)
        fcntl.fcntl(self.air, fcntl.F_SETPIPE_SZ, 8 * self.CHUNK)
        threading.Thread(target=self.radiate, daemon=True).start()

    def set_beam(self, index):
        with self.lock:
            self.beam = index

    def radiate(self):
        while True:
            with self.lock:
                beam, self.now_s = self.beam, self.now_s + self.CHUNK / 1e6
            os.write(self.air, np.full(self.CHUNK, pattern(beam), np.complex64))


def gpio_usrp():
    """A USRP source with an array on its pins. It takes messages only between packets, as gr-uhd's does,
    a write takes a while to reach the pins, and samples come late."""
    import pmt
    from gnuradio import gr, uhd

    import stand_in

    class Usrp(stand_in.Usrp, gr.sync_block):
        def __init__(self, device_addr, stream_args):
            gr.sync_block.__init__(self, "stand-in", None, [np.complex64])
            self.open("usrp", device_addr, False)
            self.message_port_register_in(pmt.intern("command"))
            self.set_msg_handler(pmt.intern("command"), self.command)
            self.registers, self.command_s, self.done_s = {"CTRL": ~0, "DDR": 0, "OUT": 0}, None, 0.0
            self.began_s, self.changes, self.lock = time.monotonic(), [(0.0, -1)], threading.Lock()

        def now_s(self):
            return 7.25 + time.monotonic() - self.began_s

        def get_time_now(self, board=0):
            return uhd.time_spec(self.now_s())

        def set_command_time(self, when, board):
            self.command_s = when.get_real_secs()
            log["timed"] += 1

        def clear_command_time(self, board):
            self.command_s = None

        def command(self, message):
            when = pmt.dict_ref(message, pmt.intern("time"), pmt.PMT_T)
            if pmt.is_null(when):
                self.clear_command_time(0)
            elif pmt.is_pair(when):
                self.set_command_time(
                    uhd.time_spec(pmt.to_uint64(pmt.car(when)) + pmt.to_double(pmt.cdr(when))), 0
                )
            if pmt.dict_has_key(message, pmt.intern("gpio")):
                self.set_gpio_attr(**pmt.to_python(pmt.dict_ref(message, pmt.intern("gpio"), pmt.PMT_NIL)))

        def get_gpio_attr(self, bank, attr, board):
            """A read waits behind the writes."""
            breach_unless(attr == "READBACK", "any other attribute is the host's copy")
            with self.lock:
                time.sleep(max(self.done_s - self.now_s(), 0))
                return (
                    self.registers["OUT"] & self.registers["DDR"] & (1 << BANK_PINS[self.model["name"]]) - 1
                )

        def set_gpio_attr(self, bank, attr, value, mask, board=0):
            ours, strobe = sum(1 << pin for pin in (*GPIO_PINS, GPIO_STROBE)), 1 << GPIO_STROBE
            breach_unless(bank == "FP0" and mask == ours, "it touches pins that are not its own")
            with self.lock:
                self.done_s = max(self.now_s() + WRITE_S, self.command_s or 0.0, self.done_s)
                before = self.registers[attr]
                self.registers[attr] = before & ~mask | value & mask
                if attr == "OUT" and value & strobe and not before & strobe:
                    breach_unless(before ^ value == strobe, "the index changed with the strobe")
                    ready = self.registers["DDR"] == ours and not self.registers["CTRL"] & ours
                    breach_unless(ready, "not set up")
                    log["latched"].append(sum((value >> pin & 1) << bit for bit, pin in enumerate(GPIO_PINS)))
                    self.changes.append((self.done_s, log["latched"][-1]))

        def start(self):
            self.first_s = self.now_s()
            return True

        def stop(self):
            breach_unless(self.command_s is None, "later commands would wait for an earlier one's time")
            return True

        def work(self, inputs, outputs):
            first, rate = self.nitems_written(0), self.values["rate"]
            if not first:
                start = pmt.make_tuple(pmt.from_uint64(int(self.first_s)), pmt.from_double(self.first_s % 1))
                self.add_item_tag(0, 0, pmt.intern("rx_time"), start)
            count = min(len(outputs[0]), self.model["packet"])
            times_s = self.first_s + (first + np.arange(count)) / rate
            time.sleep(max(times_s[-1] + 0.005 - self.now_s(), 0))
            changes_s, beams = np.array(self.changes).T
            outputs[0][:count] = pattern(beams[np.searchsorted(changes_s, times_s) - 1])
            return count

    used = ("get_gpio_attr", "set_command_time", "clear_command_time", "empty_p")
    assert all(hasattr(uhd.usrp_source, name) for name in used)
    return Usrp


if __name__ == "__main__":
    from semcom.cli import main

    sys.modules["adi"] = types.SimpleNamespace(
        CN0566=Phaser, adar1000_array=Adar1000Array, ad9361=Ad9361, Pluto=Ad9361
    )
    if any("usrp:" in argument for argument in sys.argv):
        from gnuradio import uhd

        uhd.usrp_source, uhd.usrp_sink = gpio_usrp(), None
    atexit.register(lambda: Path("array.json").write_text(json.dumps(log)))
    main()

"""A USRP through gr-uhd. Checked against its source; untested on hardware."""

from semcom.blocks.packets import LENGTH_TAG
from semcom.blocks.radio.drivers import Driver, Tuning


class Usrp(Driver):
    def __init__(self, tuning: Tuning, transmit: bool, bursts: bool = False) -> None:
        # Of the two ways to mark bursts, the length tag is the one that does not corrupt the first.
        self._length_tag = LENGTH_TAG if bursts else ""
        super().__init__(tuning, transmit)

    def _open(self) -> None:
        from gnuradio import uhd

        tuning, stream = self.tuning, uhd.stream_args(cpu_format="fc32", channels=[0])
        if self.transmit:
            self.block = radio = uhd.usrp_sink(tuning.arguments, stream, self._length_tag)
        else:
            self.block = radio = uhd.usrp_source(tuning.arguments, stream)
        if tuning.clock_source:
            self._require_choice("clock source", tuning.clock_source, radio.get_clock_sources(0))
            radio.set_clock_source(tuning.clock_source, 0)
        if tuning.external_clock:  # gr-uhd looks only as it opens the radio
            senses = "ref_locked" in radio.get_mboard_sensor_names(0)
            self._require_lock(
                (lambda: radio.get_mboard_sensor("ref_locked", 0).to_bool()) if senses else None
            )
        radio.set_samp_rate(tuning.sample_rate_hz)
        frequencies, rates = radio.get_freq_range(0), radio.get_samp_rates()
        self._require_frequency([(frequencies.start(), frequencies.stop())])
        if tuning.lo_offset_hz:
            request = uhd.tune_request(tuning.frequency_hz, tuning.lo_offset_hz)
        else:  # an offset of 0 would fix the LO by hand
            request = uhd.tune_request(tuning.frequency_hz)
        radio.set_center_freq(request, 0)
        self._require_reached(
            radio.get_samp_rate(), radio.get_center_freq(0), [(rates.start(), rates.stop())]
        )
        if tuning.antenna:
            self._require_choice("antenna", tuning.antenna, radio.get_antennas(0))
            radio.set_antenna(tuning.antenna, 0)
        self.settings |= {
            "antenna": radio.get_antenna(0),
            "clock_source": radio.get_clock_source(0),
            "hardware": dict(radio.get_usrp_info(0)),
            "uhd": uhd.get_version_string(),
        }

    def set_gain_db(self, gain_db: float) -> None:
        gains = self.block.get_gain_range(0)
        self._require_gain(gain_db, (gains.start(), gains.stop()))
        self.block.set_gain(gain_db, 0)
        self.settings["gain_db"] = self.block.get_gain(0)

    def now_s(self) -> float:
        return float(self.block.get_time_now().get_real_secs())

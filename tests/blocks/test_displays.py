"""What the windows show, without a window."""

import math
from types import SimpleNamespace

import numpy as np
import pmt
import pytest
from gnuradio import gr, semcom
from gnuradio.grc.core.utils.epy_block_io import extract
from PIL import ImageColor

from graphs import Graph
from semcom.beam.sensing.observations import Tick
from semcom.beam.simulation.clip import Scene
from semcom.blocks.beam import display as beam_display
from semcom.blocks.beam.controller import MAX_UNANSWERED
from semcom.blocks.beam.messages import user_of
from semcom.blocks.messages import to_pmt
from semcom.errors import InputError
from semcom.plots import dashboard


def hear(monitor, burst, received_m):
    monitor.sent.add({"burst": burst, "distance_m": np.array([200.0])})
    if received_m is not None:
        monitor.pipeline.score({"burst": burst, "distance_m": np.array([received_m]), "snr_db": float(burst)})


def test_a_monitors_window_forgets_old_errors_and_losses_and_its_summary_does_not():
    monitor, shown = semcom.link_monitor(window=4), []
    assert math.isnan(monitor.status("bler"))
    for burst, received_m in enumerate([200, None, 196, 200, 200, 200, 200]):
        hear(monitor, burst, received_m)
        shown.append([monitor.status(key) for key in ("bler", "rmse_m", "lost", "snr_db")])
    assert (shown[5], shown[6]) == ([0.25, 2, 1, 3.5], [0, 0, 0, 4.5])
    assert (monitor.summary()["bler"], monitor.summary()["lost"]) == (1 / 6, 1)


@pytest.mark.parametrize(
    ("text", "shown"),
    [("{a:.1f} dB, {b:.0%}", "1.5 dB, –"), ("{c}", "no figure 'c'"), ("{a:q}", "check"), ("{a", "check")],
)
def test_a_readout_fills_its_text_or_says_what_is_wrong(text, shown):
    assert shown in semcom.readout({"a": 1.5, "b": math.nan}.__getitem__, text).line()


def see(display, *users):
    places = np.array([[5.0 * n, 8, 0] for n in range(len(users))]).reshape(-1, 3)
    display._on_positions(to_pmt(Tick(0.0, list(users), places, {}).fields()))


def log(display, **slot):
    display._on_log(to_pmt({"time_s": 0.0, "user": "45", "beam": 9, "probes": [9], "powers": [1e-3]} | slot))


def test_a_beam_display_follows_the_chosen_user_whenever_it_is_in_view():
    display, chosen = semcom.beam_display(), []
    display.listen("user", lambda message: chosen.append(message["user"]))
    log(display)
    for users in ([11, 45], [11, 12], [11, 12, 13], [], [11, 45]):
        see(display, *users)
    view = display.view()
    x, y = display._dashboard._dots(view)["11"]
    assert display._dashboard.user_at(view, x, 10) is None
    display.follow(display._dashboard.user_at(view, x + 9, y + dashboard.STREET_TOP))
    assert chosen == ["12", "45", "11"]


def test_a_beam_display_shows_power_and_rate_and_no_warning_for_a_user_that_has_left():
    display = semcom.beam_display(dataset="street", truth=True)
    rates = display._scene.rate[display._scene.samples(0)["45"]]
    see(display, 45)
    log(display)
    log(display, probes=[8, 10], powers=[1.0, 1.0], warning=True)
    view = display.view()
    assert view.slot["power_db"] == -30 and len(view.vehicles)
    assert view.rates[-1][1:] == pytest.approx((rates[9] * (1 - 2 / 1000), rates.max()))
    see(display, 11)
    assert display.view().slot == {"user": "45", "away": True} and display.picture().size == dashboard.SIZE


def test_a_beam_display_marks_its_user_draws_a_rival_and_follows_a_handover():
    display = semcom.beam_display(dataset="street", truth=True)
    see(display, 45)
    for time_s, serving, interrupted in [(0.0, "near", False), (0.05, "far", True), (0.1, "far", False)]:
        display._frame = round(time_s / 0.05)
        for station in ("near", "far"):
            log(display, time_s=1e9 + time_s, station=station, serving=serving, interrupted=interrupted)
    view, samples = display.view(), [display._scene.samples(frame)["45"] for frame in range(3)]
    near, far = (Scene(name).rate[samples] for name in ("street", "street/far"))
    assert [held for _, held, _ in view.rates] == pytest.approx([0.999 * near[0, 9], 0, 0.999 * far[2, 9]])
    assert view.rates[-1][2] == max(near[2].max(), far[2].max()) and view.handovers_s == [0.05]
    assert view.slot["station"] == "far" and view.rival_rates[-1] == pytest.approx(near[2].max(), rel=0.3)
    display._view.images = dict.fromkeys(view.marks, np.zeros((160, 320, 3), np.uint8))
    colours = {colour for _, colour in display.picture().getcolors(1 << 20)}
    assert {ImageColor.getrgb(dashboard.MARK), ImageColor.getrgb(dashboard.RIVAL)} <= colours


def test_a_window_says_simulated_only_of_a_simulated_street(monkeypatch):
    for dataset in ("street", ""):
        written = []
        monkeypatch.setattr(dashboard, "write", lambda pen, at, text, *_, to=written, **__: to.append(text))
        semcom.beam_display(dataset=dataset).picture()
        assert any("Simulated" in text for text in written) == bool(dataset)


def test_a_beam_display_says_when_positions_come_and_slots_do_not(monkeypatch):
    display, behind = semcom.beam_display(), []
    for now_s, hear_one in [(10, see), (20, see), (21, log), (22, see), (23, see), (24, log), (99, id)]:
        monkeypatch.setattr(beam_display, "time", SimpleNamespace(monotonic=lambda now_s=now_s: now_s))
        hear_one(display)
        behind.append(display.picture().getpixel((dashboard.CHARTS[0], 3)) != (255, 255, 255))
    assert behind == [False, False, False, False, True, False, False]


def test_a_user_is_named_in_every_documented_form():
    forms = 7, "7", {"user": 7}, {"user": "7", "beam": 1}
    assert {*map(user_of, [*map(to_pmt, forms), pmt.cons(pmt.intern("pick"), pmt.from_long(7))])} == {"7"}
    with pytest.raises(InputError, match="names no user"):
        user_of(to_pmt({"beam": 1}))


def test_only_probes_that_go_unanswered_in_a_row_blame_the_power_meter(capsys, monkeypatch):
    controller = semcom.beam_controller()
    monkeypatch.setattr(controller._answers, "ask", lambda *_: math.nan)
    for _ in range(2 * MAX_UNANSWERED):
        controller._measure_power()
        controller._on_power(pmt.from_double(1.0))  # late
    assert not capsys.readouterr().err
    for _ in range(MAX_UNANSWERED):
        controller._measure_power()
    assert "Power Meter" in capsys.readouterr().err


def test_a_subclass_of_a_block_is_an_embedded_block_too():
    source = "from gnuradio import semcom\nclass Own(semcom.receiver):\n"
    ports = extract(source + " def __init__(self, model='stream'): super().__init__(model)")
    assert "readings" in [port[0] for port in ports.sources]


def test_a_monitor_waits_for_the_last_of_a_users_own_blocks():
    class Own(gr.sync_block):
        def __init__(self):
            super().__init__("Own", [np.float32], None)
            self.message_port_register_out(pmt.intern("out"))

        def work(self, items, _):
            if not self.may_send():
                return 0
            self.message_port_pub(pmt.intern("out"), pmt.to_pmt({"burst": 0, "distance_m": np.ones(1)}))
            return len(items[0])

    monitor, (early, late) = semcom.link_monitor(report=False), [Own(), Own()]
    early.may_send, late.may_send = lambda: True, lambda: monitor._senders_done
    graph = Graph()
    for own, port in ((early, "sent"), (late, "readings")):
        graph.chain(semcom.gap_source([1.0]), own)
        graph.join(own, "out", monitor, port)
    graph.finish()
    assert (monitor.status("received"), monitor.status("lost")) == (1, 0)

import numpy as np
import pytest

from semcom.beam.drivers.arrivals import Arrivals

RATE_HZ, READ = 1e6, 4096


def reads(rng, buffer, lost_at_s):
    """For each read on a host that stalls: its time, the count, and the true origin and rate."""
    rate_hz, origin_s = RATE_HZ * (1 + rng.uniform(-1e-4, 1e-4)), 0.0
    now_s = rng.choice([0, 1.5])  # the flowgraph may start with a backlog
    for count in range(min(READ, buffer), 8_000_000, min(READ, buffer)):
        origin_s = 0.7 if count / rate_hz > lost_at_s else 0.0
        ready_s = origin_s + -(-count // buffer) * buffer / rate_hz + rng.uniform(0.001, 0.004)
        now_s = max(now_s + 5e-5, ready_s) + (rng.uniform(0, 0.3) if rng.random() < 0.002 else 0)
        yield now_s, count, origin_s, rate_hz


@pytest.mark.parametrize("buffer", [1020, 32_768, 131_072])
@pytest.mark.parametrize("lost_at_s", [np.inf, 3.0])
def test_the_sample_named_is_never_older_than_the_time_and_soon_little_newer(buffer, lost_at_s):
    for seed in range(10):
        arrivals, early_s = Arrivals(RATE_HZ, 0.0), []
        arrivals.from_radio, asked_s = True, 0.0
        for now_s, count, origin_s, rate_hz in reads(np.random.default_rng(seed), buffer, lost_at_s):
            arrivals.note(count, now_s)
            start = arrivals.first_after(asked_s)
            if start < count:  # a meter would answer, and the next beam be set
                early_s.append(asked_s - origin_s - max(start, count - READ) / rate_hz)
                asked_s = now_s
        assert max(early_s) < 0 and early_s[-1] > -0.025 and len(early_s) > 15


@pytest.mark.parametrize(("speed", "simulated"), [(30, True), (0.2, False), (1, False)])
def test_only_a_stream_that_outruns_real_time_is_no_radios(speed, simulated):
    arrivals = Arrivals(RATE_HZ, 0.0)
    for count in range(READ, 1_000_000, READ):
        arrivals.note(count, 0.001 + count / RATE_HZ / speed)
    assert arrivals.simulated == simulated


@pytest.mark.parametrize("late_s", [0.03, 0.1, 0.6])
def test_a_host_that_starts_evenly_late_names_no_old_sample(late_s):
    """Its first buffers agree with one another, and so look prompt."""
    arrivals, buffer_s = Arrivals(RATE_HZ, 0.0), 0.065
    for buffers in range(1, 60):
        now_s = (
            0.02 + buffers * buffer_s + (late_s if buffers < 10 else max(late_s - 0.05 * (buffers - 9), 0))
        )
        arrivals.note(round(buffers * buffer_s * RATE_HZ), now_s)
        taken_s = 0.02 + arrivals.first_after(now_s) / RATE_HZ
        assert now_s < taken_s < now_s + 0.05
    assert taken_s < now_s + 0.02


@pytest.mark.parametrize(
    ("count", "first_s", "now_s"),
    [(131_072, 0.13, 0.13), (8192, 0.2, 6.0), (4_000_000, 4.1, 4.2)],
    ids=["a little ahead of the host's clock", "after a stall", "with a long backlog"],
)
def test_a_radio_on_a_busy_host_is_not_taken_for_a_simulation(count, first_s, now_s):
    arrivals = Arrivals(RATE_HZ, 0.0)
    arrivals.note(READ, first_s)
    arrivals.note(count, now_s)
    assert not arrivals.simulated and arrivals.first_after(now_s) > now_s * RATE_HZ


@pytest.mark.parametrize("calm_buffers", [0, 30])
def test_a_host_that_is_never_prompt_names_no_old_sample(calm_buffers):
    rng, arrivals = np.random.default_rng(0), Arrivals(RATE_HZ, 0.0)
    for buffers in range(1, 3000):
        late_s = 0.001 if buffers < calm_buffers else rng.uniform(0.03, 0.1)
        now_s = 0.02 + buffers * 0.131072 + late_s
        arrivals.note(buffers * 131_072, now_s)
        assert 0.02 + arrivals.first_after(now_s) / RATE_HZ > now_s

import pytest

import constellation_bench as bench

pytestmark = pytest.mark.slow

STEPS, TEST_CALLS = 200, 20


@pytest.fixture(scope="module")
def start():
    return bench.pretrained(seed=0)


@pytest.fixture(scope="module")
def decoder_alone(start):
    return bench.error_rate(bench.on_the_bench(start, 0, STEPS, both_ends=False), 0, TEST_CALLS)


@pytest.mark.parametrize("gradient", ["identity", "fitted"])
def test_both_ends_leave_at_most_half_the_errors_of_the_decoder_alone(start, decoder_alone, gradient):
    both = bench.error_rate(bench.on_the_bench(start, 0, STEPS, gradient=gradient), 0, TEST_CALLS)
    assert both <= decoder_alone / 2 < 0.01

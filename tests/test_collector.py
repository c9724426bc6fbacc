"""The garbage collector changes for a live command, and for nothing else."""

import gc

import pytest
from gnuradio import blocks

from semcom.collector import short_pauses
from semcom.flowgraphs.base import Flowgraph


def state():
    return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()


def state_in_a_flowgraph():
    flowgraph = Flowgraph()
    flowgraph.chain(blocks.vector_source_c([0j]), blocks.null_sink(8))
    with flowgraph.running():
        return state()


def test_a_users_flowgraph_leaves_the_collector_alone():
    before = state()
    assert state_in_a_flowgraph() == before


def test_a_command_leaves_old_objects_out_of_collections_and_then_restores_all():
    enabled, thresholds, _ = state()
    with pytest.raises(KeyboardInterrupt), short_pauses():
        *settings, frozen = state_in_a_flowgraph()
        assert settings == [enabled, thresholds] and frozen > 10 * len(gc.get_objects())
        raise KeyboardInterrupt
    assert state_in_a_flowgraph() == (enabled, thresholds, 0)

"""The blocks of gr-semcom: `from gnuradio import semcom`. docs/blocks.md describes them.

Each is imported when first used, since GRC imports this module whenever it checks a flowgraph.
"""

import importlib
from typing import Any

#: Public name -> "module:class" under semcom.blocks.
_BLOCKS = {
    "array_channel": "array_channel:ArrayChannel",
    "beam_controller": "beam_controller:BeamController",
    "beamformer": "beamformer:Beamformer",
    "beam_display": "beam_display:BeamDisplay",
    "beam_predictor": "beam_predictor:BeamPredictor",
    "decoder": "decoder:Decoder",
    "distance_channel": "distance_channel:DistanceChannel",
    "encoder": "encoder:Encoder",
    "framer": "framer:Framer",
    "gap_source": "gap_source:GapSource",
    "gpio_steering": "gpio_steering:GpioSteering",
    "link_monitor": "link_monitor:LinkMonitor",
    "power_meter": "power_meter:PowerMeter",
    "radio_sink": "radio:RadioSink",
    "radio_source": "radio:RadioSource",
    "receiver": "receiver:Receiver",
    "scene_sounder": "scene_sounder:SceneSounder",
    "scene_source": "scene_source:SceneSource",
    "segmenter": "segmenter:Segmenter",
    "sigmf_sink": "sigmf_sink:SigmfSink",
    "sigmf_source": "sigmf_source:SigmfSource",
    "synchroniser": "synchroniser:Synchroniser",
    "tracker": "tracker:Tracker",
    "transmitter": "transmitter:Transmitter",
}

__all__ = list(_BLOCKS)


def __getattr__(name: str) -> Any:
    if name not in _BLOCKS:
        raise AttributeError(f"gnuradio.semcom has no block {name!r}")
    module, block = _BLOCKS[name].split(":")
    return getattr(importlib.import_module(f"semcom.blocks.{module}"), block)


def __dir__() -> list[str]:
    return __all__

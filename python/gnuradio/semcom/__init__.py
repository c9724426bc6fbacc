"""The blocks of gr-semcom: `from gnuradio import semcom`. docs/link.md describes them.

Each is imported when first used, since GRC imports this module whenever it checks a flowgraph.
"""

import math
import pkgutil
from typing import Any

#: Public name -> "module:class" under semcom.blocks.
_BLOCKS = {
    "array_channel": "beam.array_channel:ArrayChannel",
    "beam_controller": "beam.controller:BeamController",
    "beamformer": "beam.beamformer:Beamformer",
    "beam_display": "beam.display:BeamDisplay",
    "beam_predictor": "beam.predictor:BeamPredictor",
    "decoder": "link.decoder:Decoder",
    "distance_channel": "link.distance_channel:DistanceChannel",
    "encoder": "link.encoder:Encoder",
    "fleet": "beam.fleet:Fleet",
    "framer": "link.framer:Framer",
    "gap_source": "link.item_source:ItemSource",
    "gpio_steering": "beam.gpio_steering:GpioSteering",
    "handover_controller": "beam.handover_controller:HandoverController",
    "link_display": "link.display:LinkDisplay",
    "link_monitor": "link.monitor:LinkMonitor",
    "picture_display": "link.picture_display:PictureDisplay",
    "picture_source": "link.picture_source:PictureSource",
    "power_meter": "beam.power_meter:PowerMeter",
    "radio_link": "link.radio_link:RadioLink",
    "radio_sink": "radio.hardware:RadioSink",
    "radio_source": "radio.hardware:RadioSource",
    "readout": "link.readout:Readout",
    "receiver": "link.receiver:Receiver",
    "scene_sounder": "beam.scene_sounder:SceneSounder",
    "scene_source": "beam.scene_source:SceneSource",
    "segmenter": "beam.segmenter:Segmenter",
    "sigmf_sink": "radio.sigmf_sink:SigmfSink",
    "sigmf_source": "radio.sigmf_source:SigmfSource",
    "synchroniser": "link.synchroniser:Synchroniser",
    "tracker": "link.tracker:Tracker",
    "transmitter": "link.transmitter:Transmitter",
    "wav_sink": "link.wav:WavSink",
    "wav_source": "link.wav:WavSource",
}

__all__ = list(_BLOCKS)


def _vector_length(model: str, received: bool = False) -> int:
    """For the ports in GRC. A model that cannot be opened is reported when the flowgraph runs."""
    from semcom.link.codecs.codec import open_codec

    try:
        codec = open_codec(model)
    except ValueError:
        return 1
    return math.prod(codec.output_shape if received else codec.item_shape)


def __getattr__(name: str) -> Any:
    if name not in _BLOCKS:
        raise AttributeError(f"gnuradio.semcom has no block {name!r}")
    return pkgutil.resolve_name(f"semcom.blocks.{_BLOCKS[name]}")


def __dir__() -> list[str]:
    return __all__

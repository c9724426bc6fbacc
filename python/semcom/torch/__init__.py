"""A PyTorch model on the air: the one part of `semcom` that needs torch."""

from semcom.torch.channel import AirChannel
from semcom.torch.layer_snr import LayerSnr, measure_snr

__all__ = ["AirChannel", "LayerSnr", "measure_snr"]

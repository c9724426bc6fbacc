"""Any NumPy array through a simulated or a real link, in one call. docs/torch.md is the manual."""

from semcom.air.front import Air, AirWarning
from semcom.air.reception import Reception

__all__ = ["Air", "AirWarning", "Reception"]

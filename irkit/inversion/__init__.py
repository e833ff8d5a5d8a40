"""DEQ inversion (DeqIR's Algorithm 2): optimising the starting noise of a restoration."""

from irkit.inversion.steering import Inversion, invert

__all__ = ["Inversion", "invert"]

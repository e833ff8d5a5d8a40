"""The methods that DeqIR and EquS are compared with. A new method belongs here too."""

from irkit.guidance.ddrm import DDRM
from irkit.guidance.filtered import CDDB, DDPG, DiffPIR
from irkit.guidance.gradient import DPS, PiGDM

__all__ = ["CDDB", "DDPG", "DDRM", "DPS", "DiffPIR", "PiGDM"]

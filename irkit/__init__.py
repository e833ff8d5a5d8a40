"""Zero-shot diffusion image restoration. ``__init__.pyi`` lists the public names."""

from importlib.util import find_spec

import lazy_loader

__version__ = "0.1.0"

# Each name is imported on first use: torch takes seconds to load, and `irkit --help` needs none.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if not find_spec(f"irkit.{name}")]  # Without the modules.

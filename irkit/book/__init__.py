"""What the chapters share: figures, sliders, listings, claims, and the copies for students.

All but those copies need the ``book`` extra, so each name is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

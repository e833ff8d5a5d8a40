"""What the chapters share, and what is made of them: the site, handouts, assignments and slides.

Most of it needs matplotlib or the ``book`` extra, so each name is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Explore single-cell RNA-seq data by neighbourhood.

The public names are in __init__.pyi. Each loads on first use, so that importing the package takes no time.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

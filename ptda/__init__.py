"""Fault diagnosis of rotating machines without labelled fault data, in JAX.

The public names are listed in `__init__.pyi`. They are imported on first use, so that the
command line starts at once.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

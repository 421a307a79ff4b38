"""Pure array functions: kernels, discrepancies, weights, mixup and gradient reversal."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

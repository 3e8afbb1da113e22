"""Who gets treated: a profile, profit by segment, and rules to deploy by hand."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

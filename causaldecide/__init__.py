"""Whom should we treat, what will it earn, and how sure are we?

Public names are listed in ``__init__.pyi`` and loaded on first use.
"""

import lazy_loader

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

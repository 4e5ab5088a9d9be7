"""This module only keeps an old import path working for users. The code is in `mtqa.engine.call_cache`."""

from mtqa.engine.call_cache import CallCache as Ledger
from mtqa.engine.call_cache import Request as Ask

__all__ = ["Ask", "Ledger"]

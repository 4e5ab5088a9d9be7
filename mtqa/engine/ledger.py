"""A released module name, kept for users' programs. The code is in `mtqa.engine.call_cache`."""

from mtqa.engine.call_cache import CallCache as Ledger
from mtqa.engine.call_cache import Request as Ask

__all__ = ["Ask", "Ledger"]

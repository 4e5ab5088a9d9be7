"""A released module name, kept for users' programs. The code is in `mtqa.session.build`."""

from mtqa.session.build import finish, open_build

__all__ = ["finish", "open_build"]

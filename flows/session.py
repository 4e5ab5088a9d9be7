"""This module keeps an old import path working for users' programs. The code is in `mtqa.session.build`."""

from mtqa.session.build import finish, open_build

__all__ = ["finish", "open_build"]

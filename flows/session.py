"""This module keeps a released import path working. The code is in `mtqa.session.build`."""

from mtqa.session.build import finish, open_build

__all__ = ["finish", "open_build"]

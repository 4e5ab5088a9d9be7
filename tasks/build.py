"""This module keeps an old import path working for users' programs. The code is in `mtqa.context.build`."""

from mtqa.context.build import Build
from mtqa.engine.requests import as_data, encoded
from mtqa.engine.requests import json_request as ask_about

__all__ = ["Build", "as_data", "ask_about", "encoded"]

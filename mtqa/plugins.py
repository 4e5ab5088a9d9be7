"""This module finds plug-ins: recipes, export formats, checks and providers, each a file that is not registered."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any


@cache
def names(package: str) -> tuple[str, ...]:
    """Return the names of a package's modules in alphabetical order, without importing them."""
    return tuple(sorted(module.name for module in pkgutil.iter_modules(import_module(package).__path__)))


@cache
def records(package: str, attribute: str) -> tuple[Any, ...]:
    """Import each module of a package, and return the value of `attribute` from each module that defines it."""
    modules = (import_module(f"{package}.{name}") for name in names(package))
    return tuple(vars(module)[attribute] for module in modules if attribute in vars(module))

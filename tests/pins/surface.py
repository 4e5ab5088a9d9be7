"""Describes the public surface as JSON. `python -m tests.pins.surface` wrote surface.json, and will not replace it."""

import ast
import dataclasses
import inspect
import json
import re
import tempfile
import tomllib
from functools import cached_property, reduce
from importlib import import_module
from pathlib import Path
from typing import get_args, get_type_hints

import typer.main
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

import mtqa
import mtqa.errors
from mtqa.cli.app import app
from tests.pins.common import PINS, REPOSITORY, sql, write_json

SNAPSHOT = PINS / "surface.json"
FLOWS = ("comparative", "relations", "retrieval", "evaluation")
TYPES = {
    "options": "BuildOptions EvaluateOptions",
    "summary": "Summary Status Checked",
    "tracks": "Preview",
    "explanation": "Explanation Diff Refiltered",
    "excerpts": "ItemAccount",
    "reviews": "Override Exported Imported RaterChoice",
    "alignment": "Alignment",
    "retrieval": "GradeAlignment",
    "scores": "Standings Scored",
    "ranking": "RunScore",
}
NAMED = (
    "mtqa:__version__",
    "mtqa.libraries:KINDS",
    "mtqa.libraries.source:Kind",
    "mtqa.engine.compute:compute",
    "mtqa.engine.local:ask_locally",
    "mtqa.flows.session:open_build",
    "mtqa.flows.session:finish",
    "mtqa.tasks.build:Build",
    "mtqa.tasks.build:Build.consult",
)
WHOLE_MODULES = ("mtqa.spreadsheets", "mtqa.tasks.relations.conditions")
REQUIRED = "<required>"


def find(path):
    module, _, name = path.partition(":")
    return reduce(getattr, name.split("."), import_module(module))


def plain(value):
    return json.loads(json.dumps(to_jsonable_python(value, fallback=str)))


def parameters(function):
    """Describe each parameter, in order. `**options` is spelt out as the keywords that its TypedDict names."""
    found = {}
    for place, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords = [key for typed in get_args(parameter.annotation) for key in get_type_hints(typed)]
            found |= {key: {"kind": "KEYWORD_ONLY"} for key in keywords}
            continue
        default = REQUIRED if parameter.default is parameter.empty else plain(parameter.default)
        position = {} if parameter.kind is parameter.KEYWORD_ONLY else {"position": place}
        found[name] = {"kind": parameter.kind.name, **position, "default": default}
    return found


def functions():
    return {name: parameters(getattr(mtqa, name)) for name in mtqa.__all__}


def commands(command=None, name="mtqa"):
    """Describe each flag under every spelling, and each argument by its position."""
    command, own = command or typer.main.get_command(app), {}
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        described = {
            "default": REQUIRED if parameter.required else plain(parameter.default),
            "values": 0 if getattr(parameter, "is_flag", False) else parameter.nargs,
            "repeats": bool(parameter.multiple),
        }
        if parameter.envvar:
            described["variable"] = parameter.envvar
        if parameter in arguments:
            own[f"argument {arguments.index(parameter) + 1}"] = described
        else:
            own |= dict.fromkeys([*parameter.opts, *parameter.secondary_opts], described)
    found = {name: own}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def flows():
    found = {}
    for name in FLOWS:
        flow = find(f"mtqa.flows.{name}:{name}")
        found[name] = {
            "module": flow.fn.__module__,
            "file": "/".join(Path(inspect.getfile(inspect.unwrap(flow.fn))).parts[-2:]),
            "function": flow.fn.__name__,
            "name": flow.name,
            "parameters": parameters(flow.fn),
        }
    return found


def described_type(kind):
    fields = {}
    if issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            # A required field may gain a default, and a factory may give a new id or time on each call.
            has_value = not field.is_required() and not field.default_factory
            fields[name] = {"default": plain(field.default)} if has_value else {}
            fields[name] |= {} if field.is_required() else {"is_optional": True}
            fields[name] |= {"json_name": field.serialization_alias} if field.serialization_alias else {}
            if held := _held(field.annotation):
                fields[name]["holds"] = {inner.__name__: True for inner in held}
    elif dataclasses.is_dataclass(kind):
        fields = {field.name: {} for field in dataclasses.fields(kind)}
    members = {}
    for base in (base for base in reversed(kind.__mro__) if base.__module__.startswith("mtqa.")):
        for name, member in vars(base).items():
            if name.startswith(("_", "model_")):
                continue
            if isinstance(member, property | cached_property):
                members[name] = "property"
            elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                members[name] = parameters(getattr(kind, name))
    computed = dict.fromkeys(getattr(kind, "model_computed_fields", ()), True)
    return {"fields": fields, "members": members} | ({"computed": computed} if computed else {})


def errors():
    kinds = {name: kind for name, kind in vars(mtqa.errors).items() if inspect.isclass(kind)}
    return {
        name: {"exit_status": kind.exit_status, "bases": {base.__name__: True for base in kind.__mro__[1:-2]}}
        for name, kind in kinds.items()
        if issubclass(kind, mtqa.errors.MtqaError)
    }


def columns(workspace):
    """Name the columns of the store's views and tables, and of its macro, in order."""
    listed = "SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal ORDER BY 1, column_index"
    macro = [["decisions_of(1)", row[0]] for row in sql(workspace, "DESCRIBE FROM decisions_of(1)")]
    found = {}
    for name, column in [*sql(workspace, listed), *macro]:
        found.setdefault(name, {})[column] = True
    return found


def project():
    settings = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    targets = re.findall(r"^([a-z][\w-]*):(?!=)", (REPOSITORY / "Makefile").read_text(encoding="utf-8"), re.M)
    return {
        "scripts": dict.fromkeys(settings["scripts"], True),
        "extras": dict.fromkeys(settings["optional-dependencies"], True),
        "targets": dict.fromkeys(targets, True),
    }


def _held(annotation):
    if inspect.isclass(annotation) and annotation.__module__.startswith("mtqa."):
        return [annotation]
    return [kind for argument in get_args(annotation) for kind in _held(argument)]


def _types():
    todo = [find(f"mtqa.schemas.{module}:{name}") for module, names in TYPES.items() for name in names.split()]
    found = {}
    while todo:
        kind = todo.pop()
        if (path := f"{kind.__module__}:{kind.__name__}") not in found:
            found[path] = described_type(kind)
            todo += [inner for field in getattr(kind, "model_fields", {}).values() for inner in _held(field.annotation)]
    return dict(sorted(found.items()))


def _defined_in(module):
    for node in ast.parse(inspect.getsource(import_module(module))).body:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target] if hasattr(node, "target") else []
        names = [inner.id for target in targets for inner in ast.walk(target) if isinstance(inner, ast.Name)]
        names += [node.name] if isinstance(node, ast.FunctionDef | ast.ClassDef) else []
        yield from (f"{module}:{name}" for name in names if not name.startswith("_"))


def main():
    assert not SNAPSHOT.exists(), f"{SNAPSHOT.name} is a pin, and is not written again."
    with tempfile.TemporaryDirectory() as folder:
        mtqa.demo(folder, quiet=True)
        store = columns(Path(folder))
    names = [*NAMED, *(path for module in WHOLE_MODULES for path in _defined_in(module))]
    surface = {"functions": functions(), "commands": commands(), "flows": flows(), "types": _types()}
    write_json(SNAPSHOT, surface | {"errors": errors(), "names": names, "store": store, "project": project()})


if __name__ == "__main__":
    main()

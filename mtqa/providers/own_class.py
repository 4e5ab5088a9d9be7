"""This module runs a user's own model: a class with the methods that Jamendo-MT-QA's evaluation script calls."""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from mtqa.errors import InputError, ItemError, StoppedError
from mtqa.own_code import OwnCode
from mtqa.schemas.calls import Reply, Template, Usage
from mtqa.schemas.models import OwnClass

MAX_FAILURES = 8  # in a row
ADVICE = {"predict_multi": " For a class that only captions, add --comparator MODEL.", "caption": ""}


class OwnModel:
    """This wraps a user's class. The class is imported at once, but instantiated only if an answer is not cached."""

    PROVIDER = "your own class"

    def __init__(self, settings: OwnClass, method: str) -> None:
        self.settings, self._method, self._code = settings, method, OwnCode(settings.model)
        self.name, self._instance = f"{self._code.module}:{self._code.name}", None
        with self._reporting_failure("could not be imported"), self._code.loaded() as kind:
            self._kind = kind
        if method == "predict_multi" and not self._has(method) and self._has("predict_clips"):
            self._method = "predict_clips"
        if not self._has(self._method):
            raise self._missing_method_error()
        limit = getattr(kind, "max_seconds", None)
        self.own_limit = float(limit) if isinstance(limit, int | float) else None

    @property
    def takes_a_list(self) -> bool:
        """This says whether the method takes its files as one list, and not as an argument each."""
        return self._method == "predict_clips"

    def expect_tracks(self, tracks: int) -> None:
        """Choose a method that takes this many tracks, or raise InputError. The paper's `predict_multi` takes two."""
        if tracks == 2 or self._method != "predict_multi":
            return
        if self._has("predict_clips"):
            self._method = "predict_clips"
            return
        parameters = inspect.signature(getattr(self._kind, self._method)).parameters.values()
        places = [own for own in parameters if own.name not in ("self", "cls") and own.default is own.empty]
        if len(places) != tracks + 2 and not any(own.kind is own.VAR_POSITIONAL for own in parameters):
            raise InputError(
                f"These questions have {tracks} tracks, which {self.name}'s predict_multi() does not take. "
                "Give it a method predict_clips(self, audio_paths, question, qa_type), which gets them as a list."
            )

    def _has(self, method: str) -> bool:
        return callable(getattr(self._kind, method, None))

    def template(self) -> Template:
        """Return the part of the cache key that all calls to the class share.

        It holds the revision or a hash of the source, so a changed class gets no old answers.
        """
        sources = hashlib.sha256()
        for kind in inspect.getmro(self._kind) if inspect.isclass(self._kind) else [self._kind]:
            with suppress(TypeError, OSError):  # A built-in class has no source file.
                sources.update(Path(inspect.getfile(kind)).read_bytes())
        revision = self.settings.revision or sources.hexdigest()
        return Template(
            provider=self.PROVIDER, model=self.name, revision=revision, parameters={}, instructions=self._method
        )

    @contextmanager
    def calling(self) -> Iterator[Callable[..., Reply | ItemError]]:
        """Give a function that calls the user's method. Its prints go to standard error, to keep `--json` clean."""
        failures = 0

        def call(*arguments: object) -> Reply | ItemError:
            nonlocal failures
            try:
                with redirect_stdout(sys.stderr):
                    result = getattr(self._instance, self._method)(*arguments)
            except NotImplementedError as error:
                raise self._missing_method_error() from error
            except (Exception, SystemExit) as error:
                failures, fault = failures + 1, self._code.fault(error)
                if failures >= MAX_FAILURES:
                    raise StoppedError(f"{self.name} failed {failures} times in a row{fault}") from error
                return ItemError(f"{self.name} failed{fault}")
            failures = 0
            return Reply(json.dumps({"text": "" if result is None else str(result)}), Usage())

        with self._code.loaded():
            if self._instance is None:
                with self._reporting_failure("could not be built"):
                    self._instance = self._kind()
            yield call

    def unload(self) -> None:
        self._instance = None

    @contextmanager
    def _reporting_failure(self, failure: str) -> Iterator[None]:
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.name} {failure}{self._code.fault(error)}") from error

    def _missing_method_error(self) -> InputError:
        return InputError(f"{self.name} has no working {self._method}().{ADVICE.get(self._method, '')}")

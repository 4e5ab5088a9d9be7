"""This module reads a profile's [checks] section, which turns on the checks that listen to the audio."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import ConfigDict, Field, StrictBool, ValidationError

from mtqa import plugins
from mtqa.schemas.base import Record, describe, suggestion, toml_key
from mtqa.schemas.observations import LABELS

AUDIO_CHECKS = "mtqa.checks.audio"  # Each file of this package is one ear, and is named as its table in a profile.


class LocalEar(Record):
    """These are the settings of a model that transformers runs on this machine to listen to each track."""

    model: str = Field(min_length=1)
    revision: str = Field("main", min_length=1)
    device: str = Field("auto", min_length=1)
    dtype: Literal["auto", "bfloat16", "float16", "float32"] = "auto"
    attention: Literal["auto", "sdpa", "eager", "flash_attention_2", "flash_attention_3"] = "auto"


class CheckSettings(Record):
    """This is a profile's [checks] section. Any key but its two fields names an ear, and holds that ear's table."""

    model_config = ConfigDict(extra="allow")

    correct_captions: StrictBool = False
    reject_doubted: StrictBool | list[str] = False  # true for every doubt, or the ears whose doubts reject

    @property
    def tables(self) -> dict[str, dict[str, Any]]:
        """These are the settings of each ear that the profile turns on, by its name and as the file has them."""
        given = self.model_extra or {}
        return {name: {} if table is True else table for name, table in given.items() if table is not False}

    @property
    def stages(self) -> list[str]:
        """These are the stages that this section adds to a build."""
        return [*(name for name in self.tables if name != LABELS), *["correct"] * self.correct_captions]

    def is_off(self, ear: str) -> bool:
        """Return whether the profile turns an ear off, as in `labels = false`."""
        return (self.model_extra or {}).get(ear) is False

    def rejects_doubt_of(self, ear: str | None) -> bool:
        """Return whether a doubt that this ear casts on a question gets its pair rejected."""
        return self.reject_doubted if isinstance(self.reject_doubted, bool) else ear in self.reject_doubted

    def faults(self) -> Iterator[str]:
        """Yield a sentence on each ear that does not exist, and on each wrong key of an ear's table."""
        listed = [] if isinstance(self.reject_doubted, bool) else self.reject_doubted
        if not (self.model_extra or listed):
            return
        known = {check.name: check for check in plugins.records(AUDIO_CHECKS, "CHECK")}
        for name in sorted((self.model_extra or {}).keys() - known.keys()):
            advice = suggestion(name, [*known, *type(self).model_fields]) or f" The ears are {', '.join(known)}."
            yield f"[checks] {name} is not a known name.{advice}"
        for name in sorted(set(listed) - known.keys()):
            yield f"[checks] reject_doubted lists {name!r}, which is not an ear. The ears are {', '.join(known)}."
        for name in sorted(self.tables.keys() & known.keys()):
            if not isinstance(self.tables[name], dict):
                yield f"[checks] {name} must be true, false or a table. Put its keys under [checks.{name}]."
            elif fault := _table_fault(known[name], self.tables[name]):
                yield fault


def _table_fault(check: Any, table: dict[str, Any]) -> str | None:
    try:
        check.read_settings(table)
    except ValidationError as error:
        return describe(error, lambda path: toml_key(["checks", check.name, *path]))
    return None

"""A benchmark's questions, whoever built it."""

import re
from functools import lru_cache

from mtqa.schemas.base import Record
from mtqa.schemas.questions import SIDES, QuestionType

CHOICES: dict[str, tuple[str, str]] = {"yes_no": ("yes", "no"), "short_answer": SIDES}
# What `mtqa export --format official` puts around a question.
_FRAME = re.compile(
    r"\AThe first track(?: \(A\))? is Track A, and the second(?: \(B\))? is Track B\. "
    r"| Answer with the track's name\.\Z"
)
SHORTEST_NAME = 4  # characters; a shorter one could be a word, and counts only in its own case


class Item(Record):
    item_id: str
    pair_id: str
    track_a: str  # an id, or the name that the texts use
    track_b: str
    type: QuestionType
    question: str
    answer: str
    reasoning: str = ""
    attribute: str | None = None

    def sided(self, text: str) -> str:
        """With Track A and Track B in place of the names."""
        starts = (name.partition("_")[0].lower() for name in (self.track_a, self.track_b))
        if self.track_a == self.track_b or not any(start in text.lower() for start in starts):
            return text
        pattern, sides = _names(self.track_a, self.track_b)
        return _FRAME.sub("", pattern.sub(lambda name: sides[(name.lastindex or 1) - 1], text))


@lru_cache(maxsize=64)
def _names(one: str, another: str) -> tuple[re.Pattern[str], list[str]]:
    """The longer first, since one name may begin the other."""
    names = sorted(zip((one, another), SIDES, strict=True), key=lambda named: -len(named[0]))
    blank = r"(?:\\?_| )"  # as Markdown, or a listener, writes an underscore
    spelt = (f"((?{'i' * (len(name) >= SHORTEST_NAME)}:{re.escape(name).replace('_', blank)}))" for name, _ in names)
    suffix = r"(?:\.(?:wav|mp3|flac|ogg))?"
    pattern = rf"(?<![^\W_])(?:[Tt]rack )?(?:{'|'.join(spelt)}){suffix}(?![^\W_]|_[^\W_])"
    return re.compile(pattern), [side for _, side in names]

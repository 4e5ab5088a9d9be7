"""This module decides whether a model's reply to a question with fixed options is right, by three rules.

"fair" reads the reply as a person would, "exact" compares the texts, and "official" copies the paper's scoring script.
"""

from mtqa.questions.answers import gold_answer, read_answer
from mtqa.schemas.benchmark import Item
from mtqa.schemas.predictions import Matching
from mtqa.schemas.question_spec import OPTION_LETTERS

OFFICIAL_FORMS = ("yes_no", "pick_track")  # the paper's scorer has no rule for the others


def grade_answer(item: Item, reply: str) -> tuple[str | None, dict[Matching, bool]]:
    """Return the option that a reply chooses, and whether it is right by the "fair", "exact" and "official" rules.

    If the gold answer is none of the question's options, the fair rule accepts only its exact words.
    """
    said, wanted = _normalise(reply), _normalise(item.answer)
    chosen, gold = read_answer(item, reply), gold_answer(item)
    is_exact = said in _spellings(item) if item.options else said == wanted
    return chosen, {
        "fair": chosen == gold if gold else is_exact,
        "exact": is_exact,
        "official": _is_officially_right(item, said, wanted) if item.form in OFFICIAL_FORMS else is_exact,
    }


def _normalise(text: str) -> str:
    return " ".join(text.lower().split())


def _spellings(item: Item) -> set[str]:
    """Return the exact replies to a multiple-choice question: the right option's letter, its text, or both."""
    letter, text = OPTION_LETTERS[item.options.index(item.answer)].lower(), _normalise(item.answer)
    return {letter, f"({letter})", f"({letter}) {text}"} | ({text} - set(map(str.lower, OPTION_LETTERS)))


def _is_officially_right(item: Item, said: str, wanted: str) -> bool:
    """Return whether the paper's published scorer accepts the reply. Its flaws are reproduced on purpose."""
    if item.form != "yes_no":
        return bool(said) and (said in wanted or wanted in said)
    said = {"true": "yes", "false": "no"}.get(said, said)
    return any(said.startswith(word) and wanted.startswith(word) for word in ("yes", "no"))

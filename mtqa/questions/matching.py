"""This module decides whether a model's reply to a question with fixed options is right, by three rules.

"fair" reads the reply as a person would, "exact" compares the texts, and "official" copies the paper's scoring script.
"""

from mtqa.questions.answers import read_answer
from mtqa.schemas.benchmark import Item
from mtqa.schemas.predictions import Matching


def grade_answer(item: Item, reply: str) -> tuple[str | None, dict[Matching, bool]]:
    """Return the option that a reply chooses, and whether it is right by the "fair", "exact" and "official" rules.

    If the gold answer is none of the question's options, the fair rule accepts only its exact words.
    """
    said, wanted = _normalise(reply), _normalise(item.answer)
    chosen, gold = read_answer(item, reply), read_answer(item, item.answer)
    is_exact = said == wanted
    return chosen, {
        "fair": chosen == gold if gold else is_exact,
        "exact": is_exact,
        "official": _is_officially_right(item, said, wanted),
    }


def _normalise(text: str) -> str:
    return " ".join(text.lower().split())


def _is_officially_right(item: Item, said: str, wanted: str) -> bool:
    """Return whether the paper's published scorer accepts the reply. Its flaws are reproduced on purpose."""
    if item.type == "choice":  # that scorer has no such type of question
        return said == wanted
    if item.type != "yes_no":
        return bool(said) and (said in wanted or wanted in said)
    said = {"true": "yes", "false": "no"}.get(said, said)
    return any(said.startswith(word) and wanted.startswith(word) for word in ("yes", "no"))

"""This check flags a multiple-choice question whose options are of very unlike lengths. It works in any language.

It does not look at which option is right. Rejecting only long right options would make a long option a wrong one.
"""

from collections.abc import Iterator

from mtqa.checks.check import Check, PairCase
from mtqa.schemas.checks import Flag, FlagRule

MAX_RATIO = 1.75  # of the longest option's length to the shortest's
MAX_FREE_GAP = 15  # characters; "Rock" and "Bossa nova" are alike enough, whatever their ratio
RULE = FlagRule("uneven_options", "Options of unlike length", "whose options differ much in length", needs_options=True)


def _check(case: PairCase) -> Iterator[tuple[int, Flag]]:
    for index, question in enumerate(case.questions):
        lengths = sorted(map(len, question.options or [""]))
        if lengths[-1] > max(MAX_RATIO * lengths[0], lengths[0] + MAX_FREE_GAP):
            yield index, Flag(rule=RULE.name, reason=f"its options have {lengths[0]} to {lengths[-1]} characters")


CHECK = Check("options v1", (RULE,), _check)

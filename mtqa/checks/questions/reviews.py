"""This check adds the findings of the ears that listened to a pair with its questions, such as a listening judge."""

from collections.abc import Iterator

from mtqa.checks.check import Check, Confirmation, PairCase, Result, flag_of


def _check(case: PairCase) -> Iterator[tuple[int, Result]]:
    for index, question in enumerate(case.questions):
        for found in case.review.findings.get(question.type, ()) if case.review else ():
            yield index, found
            if flag := flag_of(found):
                yield index, flag
            elif found.measure == "answer" and found.status == "confirmed":
                yield index, Confirmation(question.attributes)


CHECK = Check("reviews v1", (), _check)

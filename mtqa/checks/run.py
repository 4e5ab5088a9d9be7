"""All checks of one pair, and of all the captions and pairs of a run."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from mtqa.checks import names, wording
from mtqa.checks.claims import Evidence, check_question
from mtqa.checks.values import check_caption
from mtqa.engine.keys import digest
from mtqa.engine.run import Run
from mtqa.rules.statement_parser import read_statements
from mtqa.schemas.checks import CaptionCheck, Flag, PairCheck, QuestionCheck
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import SIDES, Comparison, Draft, Pair
from mtqa.schemas.summary import TITLES
from mtqa.schemas.tracks import Caption
from mtqa.store import runs
from mtqa.store.runs import StoredRun

CHECKER = "rules: checks v2"  # raise it whenever a finding or a flag can change
INPUTS = ("scan", "measure", "caption", "pair", "compare")


def check_pair(
    questions: Sequence[Draft],
    tracks: Sequence[Evidence],
    mentions: Sequence[str | None],
    shown_names: tuple[str, str] | None = None,
) -> PairCheck:
    """`mentions` has, for each question, a name that is in it."""
    repeats, checks = list(wording.repeats(questions)), []
    for place, (question, name) in enumerate(zip(questions, mentions, strict=True)):
        findings, flags = check_question(question, dict(zip(SIDES, tracks, strict=True)))
        flags += [Flag(rule="name_in_question", reason=f'it names "{name}"')] if name else []
        flags += [*wording.give_aways(question, shown_names), *(flag for at, flag in repeats if at == place)]
        checks.append(QuestionCheck(type=question.type, findings=findings, flags=flags))
    return PairCheck(questions=checks)


class Checks:
    """A run's checks: those that it stored, or, for a run of an older release, made now."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        sql = "SELECT 1 FROM run_artifacts WHERE run_id = $run AND stage = 'caption_check' AND maker = $maker LIMIT 1"
        self.are_stored = bool(run.query(sql, maker=CHECKER))

    def captions(self) -> Iterator[tuple[str, CaptionCheck]]:
        if self.are_stored:
            return self._run.artifacts("caption_check", CaptionCheck)
        return ((track_id, evidence.caption) for track_id, evidence in self._evidence.items())

    def pairs(self) -> Iterator[tuple[str, Comparison, PairCheck]]:
        """Those that have questions."""
        if self.are_stored:
            found = self._run.beside(("compare", Comparison), ("check", PairCheck))
            return ((pair_id, comparison, check) for pair_id, comparison, check in found if check)
        return self._checked()

    @cached_property
    def _evidence(self) -> dict[str, Evidence]:
        return {
            track_id: Evidence(measured, said, check_caption(said, measured, caption.heard_seconds))
            for track_id, measured, caption in self._run.beside(("measure", Measurement), ("caption", Caption))
            if caption
            for said in [read_statements(caption.caption)]
        }

    def _checked(self) -> Iterator[tuple[str, Comparison, PairCheck]]:
        sides = {pair_id: (pair.track_a, pair.track_b) for pair_id, pair in self._run.artifacts("pair", Pair)}
        known = {track_id: names.names_of(track) for track_id, track in self._run.tracks().items()}
        for pair_id, comparison in self._run.artifacts("compare", Comparison):
            if questions := comparison.questions:
                one, another = sides[pair_id]
                own = known[one] | known[another]
                mentions = [names.mentioned(f"{q.question}\n{q.answer}", own) for q in questions]
                yield (
                    pair_id,
                    comparison,
                    check_pair(questions, (self._evidence[one], self._evidence[another]), mentions),
                )


def record_checks(run: Run) -> None:
    """Cached as a whole: a key for each pair would cost as much as its checks."""
    key = digest([CHECKER, run.stored.fingerprint(*INPUTS)])
    if runs.take_over(run.stored, ("caption_check", "check"), key):
        return
    checks = Checks(run.stored)
    with run.stage("check", TITLES["check"], len(run.stored.subjects_with("compare", "questions"))) as stage:
        for pair_id, _, check in checks.pairs():
            stage.succeed(pair_id, check, CHECKER, key)
        of_captions = run.silent_stage("caption_check", 0)
        for track_id, found in checks.captions():
            of_captions.succeed(track_id, found, CHECKER, key)

"""This module tests a run's judges by planting errors in questions. No dataset ever gets those questions."""

from collections.abc import Iterator

from mtqa.checks.planted_errors import Probe, probes
from mtqa.checks.policy import min_scores
from mtqa.context.estimate import OUTPUT_TOKENS
from mtqa.context.run import RunContext
from mtqa.engine.call_cache import Request
from mtqa.engine.keys import digest, text_digest
from mtqa.engine.requests import encoded
from mtqa.errors import InputError
from mtqa.metrics.agreement import share_among, share_of
from mtqa.providers.served import ServedModel, served_model
from mtqa.questions.judging import judge_request
from mtqa.rules.judge import JUDGE, Case, case_of
from mtqa.schemas.calls import Template
from mtqa.schemas.checks import PairCheck
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.profile import Chat
from mtqa.schemas.quality import PLANTED, JudgeTest
from mtqa.schemas.questions import Comparison, Judgement, Pair, Question, QuestionType, TrackQA
from mtqa.store import cache, counts
from mtqa.store.evidence import observations, shown_captions
from mtqa.store.runs import StoredRun

Scores = dict[QuestionType, tuple[int, ...]]  # each question's score on each criterion
Verdicts = dict[str, Scores]  # by pair id, or by a probe's subject


def judges_key(run: StoredRun) -> str:
    """Return the key under which the results of testing a run's judges with planted errors are stored.

    It changes with the captions, questions, judges' scores or thresholds.
    """
    judged = run.as_written.fingerprint("caption", "correct", "compare", *run.profile.judges)
    return digest([judged, run.profile.thresholds.describe()])


class JudgeTester:
    """This class measures how many planted errors a run's judges catch, and whether track order sways them."""

    def __init__(self, run: StoredRun, size: int, seed: int) -> None:
        """Sample `size` pairs, and make the altered copies of their questions on which the judges are tested.

        The sample is drawn from all judged pairs, because among kept pairs every unchanged question would pass.
        """
        self._run, self._spec = run, run.profile.question_spec
        self._min_scores = min_scores(self._spec, run.profile.thresholds)
        judged = set.intersection(*(set(run.makers(stage)) for stage in run.profile.judges))
        sample = sorted(judged, key=lambda pair_id: text_digest(f"{seed} planted {pair_id}"))[:size]
        self._pairs = run.some("pair", Pair, sample)
        questions = {i: own.questions for i, own in run.as_written.some("compare", Comparison, sample).items()}
        tracks = [track_id for pair in self._pairs.values() for track_id in pair.track_ids]
        self._captions, self._measured = dict(shown_captions(run, tracks)), run.some("measure", Measurement, tracks)
        self._ears = observations(run, tracks)
        self._originals = {
            stage: {i: self._scores(questions[i], j) for i, j in run.some(stage, Judgement, sample).items()}
            for stage in run.profile.judges
        }
        notes, checks = run.some("track_qa", TrackQA, tracks), run.some("check", PairCheck, sample)
        self.probes: list[Probe] = []
        for pair_id, scores in _lowest_scores(list(self._originals.values())).items():
            pair, checked = self._pairs[pair_id], checks[pair_id].questions if pair_id in checks else []
            wrong = {q.type for q in checked if any(flag.rule == "contradicted" for flag in q.flags)}
            captions = " ".join(self._captions[i].caption for i in pair.track_ids)
            correct_types = self._passing(scores) - wrong
            self.probes += probes(
                pair_id, questions[pair_id], correct_types, captions, notes[pair.track_a], self._spec.tracks
            )

    def models(self) -> dict[str, tuple[ServedModel, Template]]:
        """Return each LLM judge with the prompt and parameters that it had in the run, not the current ones."""
        found = {}
        for stage, maker in self._run.profile.judges.items():
            if isinstance(maker, Chat) and (judge := counts.judge(self._run, stage)) and judge.template_id:
                model, template = served_model(maker), cache.template(self._run.connection, judge.template_id)
                if model.provider != template.provider:
                    places = f"{template.provider}, but OPENAI_BASE_URL points to {model.provider}"
                    raise InputError(f"The judge to test is at {places}.")
                found[stage] = model, template
        return found

    def test(self, context: RunContext | None) -> list[JudgeTest]:
        """Return the results of each judge on the altered questions and, if there are several, of all combined.

        Only LLM judges need `context`, through which their calls are made.
        """
        models, verdicts = self.models() if context else {}, {}
        for stage in self._run.profile.judges:
            if context and stage in models:
                with context.stage(name := f"planted {stage}", len(self.probes)) as running:
                    context.ask(running, *models[stage], self._requests, OUTPUT_TOKENS["judge"])
                made = context.made(name, Judgement)
            else:
                made = {probe.subject: Judgement.model_validate(JUDGE.call(self._case(probe))) for probe in self.probes}
            judged = (probe for probe in self.probes if probe.subject in made)
            verdicts[stage] = {p.subject: self._scores(p.questions, made[p.subject]) for p in judged}
        names = {s: judge.describe() for s in models if (judge := counts.judge(self._run, s))}
        tests = [self._result(names.get(s, JUDGE.maker), own, verdicts[s]) for s, own in self._originals.items() if own]
        if len(tests) > 1:
            both = map(_lowest_scores, (list(self._originals.values()), list(verdicts.values())))
            tests.append(self._result("all judges together", *both))
        return tests

    def _sides(self, probe: Probe) -> tuple[str, ...]:
        pair = self._pairs[probe.pair_id]
        return pair.track_ids if probe.kind else (pair.track_b, pair.track_a, *pair.more_tracks)

    def _requests(self) -> Iterator[Request]:
        for probe in self.probes:
            captions = (encoded(self._captions[track_id].as_data()) for track_id in self._sides(probe))
            yield judge_request(self._spec, probe.subject, captions, probe.questions)

    def _case(self, probe: Probe) -> Case:
        sides = self._sides(probe)
        return case_of(probe.questions, [self._measured[i] for i in sides], [self._ears.get(i, {}) for i in sides])

    def _scores(self, questions: list[Question], judgement: Judgement) -> Scores:
        both = zip(questions, judgement.verdicts, strict=True)
        return {
            question.type: tuple(verdict.score(name) or 5 for name in self._min_scores) for question, verdict in both
        }

    def _passing(self, scores: Scores) -> set[QuestionType]:
        """Return the types (such as yes/no) of those of a pair's questions whose scores reach every threshold."""
        return {kind for kind, own in scores.items() if all(map(int.__ge__, own, self._min_scores.values()))}

    def _result(self, judge: str, originals: Verdicts, verdicts: Verdicts) -> JudgeTest:
        """Count the planted errors that one judge caught, and how often swapping the tracks changed its decision.

        An altered pair that the judge did not score counts as neither caught nor missed.
        """
        answered = [(p, self._passing(verdicts[p.subject])) for p in self.probes if p.subject in verdicts]
        swaps = [(self._passing(originals[probe.pair_id]), passed) for probe, passed in answered if not probe.kind]
        types = len(self._spec.types)
        return JudgeTest(
            judge=judge,
            pairs=len(originals),
            untouched_passed=share_among([kind in self._passing(own) for own in originals.values() for kind in own]),
            caught={
                kind: share_among([p.target not in passed for p, passed in answered if p.kind == kind])
                for kind in PLANTED
            },
            questions_changed=share_of(sum(len(before ^ after) for before, after in swaps), types * len(swaps)),
            pairs_changed=share_among([(len(before) == types) != (len(after) == types) for before, after in swaps]),
            unanswered=len(self.probes) - len(answered),
        )


def _lowest_scores(judges: list[Verdicts]) -> Verdicts:
    """Combine several judges into one by taking the lowest of each score, on the pairs that all of them judged."""
    return {
        subject: {kind: tuple(map(min, zip(*(j[subject][kind] for j in judges), strict=True))) for kind in scores}
        for subject, scores in judges[0].items()
        if all(subject in verdicts for verdicts in judges)
    }

"""This module compares a run's verdicts with people's ratings of the same questions.

Nothing is stored: the figures come from the run's own verdicts, so they can never be another judge's.
"""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, takewhile
from statistics import fmean

from mtqa.audit.sample import sample
from mtqa.metrics.agreement import exact_agreement, ordinal_alpha, share_of, weighted_kappa
from mtqa.schemas.alignment import Agreement, Alignment, Confusion, Criterion, Difficulty, Share, TypeAgreement
from mtqa.schemas.drafts import Draft
from mtqa.schemas.profile import Calibration, Thresholds
from mtqa.schemas.question_spec import DEFAULT_SPEC, QuestionSpec
from mtqa.schemas.questions import Comparison, Decision, Judgement, Verdict
from mtqa.schemas.reviews import SYNTHETIC_PREFIX, Rating, folded
from mtqa.store import counts, history, reviews
from mtqa.store.runs import StoredRun

MIN_RIGHT_SCORE = 3  # for correctness; the rubric's 2 and 1 say that a main part, or all, is wrong
FEW_PAIRS = 30  # under this, the interval of a share is wider than about ±15 points
MIN_JUDGED = 0.9  # of the sample; a few pairs that always fail, or cannot be rated, must not block a build for ever
NEARLY_ALL = 0.9  # if this share of scores is 5, a few disagreements can move κ anywhere from 0 to 1


@dataclass(frozen=True)
class _Item:
    """This is a question that the judge and at least one person scored."""

    pair_id: str
    type: str
    verdict: Verdict
    ratings: dict[str, Rating]  # by rater

    def scores(self, scale: str) -> dict[str, int]:
        """Return each rater's score on a criterion or the difficulty, without the raters who did not score it."""
        return {rater: score for rater, rating in self.ratings.items() if (score := rating.score(scale))}


def align(run: StoredRun, stage: str = "judge") -> Alignment:
    """Return how far the judge of a stage agrees with people, and whether that meets the profile's requirement."""
    excluded, thresholds = reviews.excluded_raters(run.connection), run.profile.thresholds
    ratings = [rating for rating in reviews.ratings(run.connection) if folded(rating.rater) not in excluded]
    items, spec = list(_items(run, stage, ratings)), run.profile.question_spec
    keeps, unrated = _keep_decisions(items, thresholds, spec), _unrated(run, excluded)
    refusals = [draft for draft in unrated if draft.cannot_rate]
    names = [criterion.name for criterion in spec.criteria]
    by_type = {kind: some for kind in spec.forms if (some := [item for item in items if item.type == kind])}
    cells = Counter(keeps.values())
    found = Alignment(
        run_id=run.run_id,
        judge=counts.judge(run, stage),
        thresholds=thresholds.model_copy(update={"difficulty": None}).describe(),
        unit=spec.unit,
        raters=len({rater for item in items for rater in item.ratings}),
        questions=len(items),
        pairs=len(keeps),
        criteria=[_criterion(name, scored) for name in names if (scored := _scored_on(name, items))],
        difficulty=[
            Difficulty(type=kind, questions=len(some), **_means("difficulty", some)) for kind, some in by_type.items()
        ],
        by_type=[] if _is_the_papers(spec) else [_of_type(kind, some, names) for kind, some in by_type.items()],
        confusion=Confusion(
            both_keep=cells[True, True],
            only_judge_keeps=cells[True, False],
            only_people_keep=cells[False, True],
            both_drop=cells[False, False],
        ),
        kept_by_people=share_of(cells[True, True], cells[True, True] + cells[True, False]),
        only_judge_keeps=[pair_id for pair_id, cell in keeps.items() if cell == (True, False)],
        only_people_keep=[pair_id for pair_id, cell in keeps.items() if cell == (False, True)],
        cautions=list(_cautions(items, spec, len(keeps), len(excluded), refusals)),
        excluded_raters=sorted(excluded),
        left_out=len(ratings) - sum(len(item.ratings) for item in items),
        unrated=unrated,
    )
    if items:
        found = found.model_copy(update=_wrong_answers(run, items, refusals))
    if not (required := run.profile.alignment).is_required:
        return found
    sampled = sample(run)
    judged = run.makers("judge").keys() & sampled
    if len(judged) < MIN_JUDGED * len(sampled):
        counted = f"{len(judged)} of the sample's {len(sampled)} {spec.unit}s"
        shortfalls = [f"only {counted} have a verdict (--retry-failed asks again)"]
    else:
        ratable = judged - ({draft.pair_id for draft in refusals} - keeps.keys())
        needed = max(len(ratable), math.ceil(MIN_JUDGED * len(sampled)), 1)
        shortfalls = list(_shortfalls(found, required, needed, _unscored(items, spec), len(judged - ratable)))
    return found.model_copy(update={"shortfalls": shortfalls})


def _unrated(run: StoredRun, excluded: set[str]) -> list[Draft]:
    """Return the drafts of this run's questions that have a remark, without those of excluded raters."""
    drafts = [draft for draft in reviews.drafts(run.connection) if draft.has_remark]
    written = run.as_written.some("compare", Comparison, {draft.pair_id for draft in drafts}).values()
    item_ids = {question.item_id for comparison in written for question in comparison.questions}
    return [draft for draft in drafts if draft.item_id in item_ids and folded(draft.rater) not in excluded]


def _is_the_papers(spec: QuestionSpec) -> bool:
    return spec.has_default_questions and spec.criteria == DEFAULT_SPEC.criteria


def _wrong_answers(run: StoredRun, items: list[_Item], refusals: list[Draft]) -> dict[str, Share | int | None]:
    """Estimate the share of wrong gold answers among the kept questions.

    Only the random sample counts, because pairs that people chose to rate, such as doubted ones, are not typical.
    The sample goes on past the profile's size for as long as its pairs are rated. The filter's own decisions from
    before any mend are used, because mending the wrong answers of the sample does not fix the rest of the dataset.
    """
    ranked, rated = sample(run, size=sys.maxsize), {own.pair_id for seen in (items, refusals) for own in seen}
    size = run.profile.alignment.sample
    sampled = [*ranked[:size], *takewhile(rated.__contains__, ranked[size:])]
    decided, unmended = run.some("filter", Decision, sampled), history.outcomes_before_mends(run)
    kept = {i for i, decision in decided.items() if unmended.get(i, decision.outcome) == "kept"}
    scores = [fmean(rating.correctness for rating in item.ratings.values()) for item in items if item.pair_id in kept]
    wrong = share_of(sum(score < MIN_RIGHT_SCORE for score in scores), len(scores))
    return {"wrong_answers": wrong, "kept_in_sample": len(kept) * len(run.profile.question_spec.types)}


def _items(run: StoredRun, stage: str, ratings: list[Rating]) -> Iterator[_Item]:
    by_item: dict[str, dict[str, Rating]] = defaultdict(dict)
    for rating in ratings:
        by_item[rating.item_id][folded(rating.rater)] = rating
    rated = {rating.pair_id for rating in ratings}
    comparisons = run.as_written.some("compare", Comparison, rated)
    for pair_id, judgement in run.some(stage, Judgement, rated).items():
        verdicts = {verdict.item_id: verdict for verdict in judgement.verdicts}
        for question in comparisons[pair_id].questions:
            if question.item_id in by_item and question.item_id in verdicts:
                yield _Item(pair_id, question.type, verdicts[question.item_id], by_item[question.item_id])


def _scored_on(name: str, items: list[_Item]) -> list[_Item]:
    """Return the questions that both the judge and a person scored on a criterion."""
    return [item for item in items if item.verdict.score(name) and item.scores(name)]


def _unscored(items: list[_Item], spec: QuestionSpec) -> Counter[str]:
    """Count the ratings that lack each criterion, as those from before it was added do."""
    return Counter(name for item in items for rating in item.ratings.values() for name in rating.lacks(spec.scales))


def _means(scale: str, items: list[_Item]) -> dict[str, float]:
    """Return the judge's and people's mean score. Each question weighs the same, however many people rated it."""
    return {
        "judge_mean": fmean(score for item in items if (score := item.verdict.score(scale))),
        "people_mean": fmean(fmean(item.scores(scale).values()) for item in items),
    }


def _score_pairs(name: str, items: list[_Item]) -> list[tuple[int, int]]:
    """Pair the judge's score on one criterion with each rater's score for the same question.

    Raters are not averaged, so that the agreement figures are comparable with those between two people.
    """
    judged = ((item.verdict.score(name), item) for item in items)
    return [(score, given) for score, item in judged if score for given in item.scores(name).values()]


def _of_type(kind: str, items: list[_Item], names: list[str]) -> TypeAgreement:
    exact = {name: exact_agreement(_score_pairs(name, items)) for name in names}
    return TypeAgreement(type=kind, questions=len(items), exact=exact)


def agreement_of(pairs: list[tuple[int, int]]) -> Agreement:
    """Return how far two raters agree, given the two scores that they gave each question."""
    return Agreement(
        comparisons=len(pairs), exact=exact_agreement(pairs), kappa=weighted_kappa(pairs), alpha=ordinal_alpha(pairs)
    )


def _criterion(name: str, items: list[_Item]) -> Criterion:
    with_people = agreement_of(_score_pairs(name, items))
    units = [item.scores(name) for item in items]
    return Criterion(
        name=name, **_means(name, items), judge_with_people=with_people, between_people=_among_raters(units)
    )


def _among_raters(units: list[dict[str, int]]) -> Agreement:
    """Return the agreement between raters, from each question's scores by rater.

    Weighted κ is defined for two raters, so with more it is averaged over all pairs of raters, each weighted by the
    number of questions that both rated.
    """
    shared: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for unit in units:
        for one, another in combinations(sorted(unit), 2):
            shared[one, another].append((unit[one], unit[another]))
    pairs = [pair for some in shared.values() for pair in some]
    kappas = [(kappa, len(some)) for some in shared.values() if (kappa := weighted_kappa(some)) is not None]
    return Agreement(
        comparisons=len(pairs),
        exact=exact_agreement(pairs),
        kappa=fmean([kappa for kappa, _ in kappas], [weight for _, weight in kappas]) if kappas else None,
        alpha=ordinal_alpha([list(unit.values()) for unit in units]),
    )


def _keep_decisions(items: list[_Item], thresholds: Thresholds, spec: QuestionSpec) -> dict[str, tuple[bool, bool]]:
    """Return, for each fully rated pair, whether the judge keeps it and whether most of its raters would.

    A pair is fully rated if one person has scored each of its questions on every criterion.
    """

    def pass_all(scores: Iterable[Verdict | Rating]) -> bool:
        return not any(thresholds.missed_by(own, with_difficulty=False) for own in scores)

    by_pair: dict[str, list[_Item]] = defaultdict(list)
    for item in items:
        by_pair[item.pair_id].append(item)
    keeps = {}
    for pair_id, questions in by_pair.items():
        raters = set.intersection(*(set(item.scores(name)) for item in questions for name in spec.scales))
        if raters and len(questions) == len(spec.types):
            votes = [pass_all(item.ratings[rater] for item in questions) for rater in raters]
            keeps[pair_id] = pass_all(item.verdict for item in questions), 2 * sum(votes) > len(votes)
    return keeps


def _cautions(
    items: list[_Item], spec: QuestionSpec, pairs: int, excluded: int, refusals: list[Draft]
) -> Iterator[str]:
    if excluded:
        yield f"Raters who were excluded from these figures: {excluded}."
    if questions := len({draft.item_id for draft in refusals}):
        yield f"Questions that a rater could not rate: {questions:,}. Only other raters' scores on them count."
    if not items:
        return
    if any(rater.startswith(SYNTHETIC_PREFIX) for item in items for rater in item.ratings):
        yield "These figures include synthetic ratings, which no person gave."
    for name, count in _unscored(items, spec).items():
        yield (
            f"Ratings without a score for {name.replace('_', ' ')}: {count:,}. They count for the other criteria, "
            f"but their {spec.unit}s are not fully rated. The Rate page asks their raters for that score."
        )
    if pairs < FEW_PAIRS:
        yield f"Too few ratings to rely on. Fully rated {spec.unit}s: {pairs}; at least {FEW_PAIRS} are needed."
    scores = {criterion.name: _score_pairs(criterion.name, items) for criterion in spec.criteria}
    for side, whose in enumerate(("the judge's", "people's")):
        tops = {name: fmean(pair[side] == 5 for pair in both) for name, both in scores.items() if both}
        if crowded := [f"{name.replace('_', ' ')} ({top:.0%})" for name, top in tops.items() if top >= NEARLY_ALL]:
            yield (
                f"Nearly all of {whose} scores are 5 for {', '.join(crowded)}. There κ and α mean little, "
                "and exact agreement is high by chance."
            )
    if all(len(item.ratings) == 1 for item in items):
        yield "No question has two raters, so it is not known how far people agree with each other."


def _shortfalls(
    found: Alignment, required: Calibration, needed: int, unscored: Counter[str], unratable: int
) -> Iterator[str]:
    """Yield each way in which the agreement misses the requirement. An undefined figure always misses it."""
    if found.pairs < needed:
        lacking = ", ".join(f"{count:,} for {name.replace('_', ' ')}" for name, count in unscored.items())
        why = f" (ratings without a score: {lacking})" * bool(lacking)
        why += f" ({unratable} could not be rated; mtqa audit --sample N offers more)" * bool(unratable)
        yield f"{found.pairs} of the {needed} {found.unit}s needed are fully rated{why}"
        return
    figures = [("min_kept_share", f"kept {found.unit}s", found.kept_by_people and found.kept_by_people.share)]
    for criterion in found.criteria:
        where, agreement = criterion.name.replace("_", " "), criterion.judge_with_people
        figures += [
            ("min_agreement", where, agreement.exact),
            ("min_kappa", where, agreement.kappa),
            ("min_alpha", where, agreement.alpha),
        ]
    for setting, where, figure in figures:
        if (level := getattr(required, setting)) is not None and (figure is None or figure < level):
            yield f"{setting} is {level:g}, and for {where} it is {'undefined' if figure is None else f'{figure:.3f}'}"

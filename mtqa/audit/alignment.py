"""This module compares a run's verdicts with people's ratings of the same questions.

Nothing is stored: the figures come from the run's own verdicts, so they can never be another judge's.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, takewhile
from statistics import fmean

from mtqa.audit.sample import sample
from mtqa.metrics.agreement import exact_agreement, ordinal_alpha, share_of, weighted_kappa
from mtqa.schemas.alignment import Agreement, Alignment, Confusion, Criterion, Difficulty, Share
from mtqa.schemas.profile import Calibration, Thresholds
from mtqa.schemas.questions import CRITERIA, Comparison, Decision, Judgement, Verdict
from mtqa.schemas.reviews import SYNTHETIC_PREFIX, Rating
from mtqa.store import counts, reviews
from mtqa.store.runs import StoredRun

MIN_RIGHT_SCORE = 3  # for correctness; the rubric's 2 and 1 say that a main part, or all, is wrong
FEW_PAIRS = 30  # under this, the interval of a share is wider than about ±15 points
MIN_JUDGED = 0.9  # of the sample; a few pairs that always fail must not block a build for ever
NEARLY_ALL = 0.9  # if this share of scores is 5, a few disagreements can move κ anywhere from 0 to 1


@dataclass(frozen=True)
class _Item:
    """This is a question that the judge and at least one person scored."""

    pair_id: str
    type: str
    verdict: Verdict
    ratings: dict[str, Rating]  # by rater


def align(run: StoredRun) -> Alignment:
    """Return how far a run's judge agrees with people, and whether that meets the profile's requirement."""
    excluded, thresholds = reviews.excluded_raters(run.connection), run.profile.thresholds
    ratings = [rating for rating in reviews.ratings(run.connection) if rating.rater.lower() not in excluded]
    items = list(_items(run, ratings))
    keeps = _keep_decisions(items, thresholds, len(run.profile.question_spec.types))
    cells = Counter(keeps.values())
    found = Alignment(
        run_id=run.run_id,
        judge=counts.judge(run),
        thresholds=thresholds.describe(),
        raters=len({rater for item in items for rater in item.ratings}),
        questions=len(items),
        pairs=len(keeps),
        criteria=[_criterion(name, items) for name in CRITERIA if items],
        difficulty=[
            Difficulty(type=kind, questions=len(some), **_means("difficulty", some))
            for kind in run.profile.question_spec.forms
            if (some := [item for item in items if item.type == kind])
        ],
        confusion=Confusion(
            both_keep=cells[True, True],
            only_judge_keeps=cells[True, False],
            only_people_keep=cells[False, True],
            both_drop=cells[False, False],
        ),
        kept_by_people=share_of(cells[True, True], cells[True, True] + cells[True, False]),
        only_judge_keeps=[pair_id for pair_id, cell in keeps.items() if cell == (True, False)],
        only_people_keep=[pair_id for pair_id, cell in keeps.items() if cell == (False, True)],
        cautions=list(_cautions(items, len(keeps), len(excluded))),
        excluded_raters=sorted(excluded),
        left_out=len(ratings) - sum(len(item.ratings) for item in items),
    )
    if items:
        found = found.model_copy(update=_wrong_answers(run, items))
    if not (required := run.profile.alignment).is_required:
        return found
    sampled = sample(run)
    judged = len(run.makers("judge").keys() & sampled)
    if judged < MIN_JUDGED * len(sampled):
        shortfalls = [f"only {judged} of the sample's {len(sampled)} pairs have a verdict (--retry-failed asks again)"]
    else:
        shortfalls = list(_shortfalls(found, required, max(judged, 1)))
    return found.model_copy(update={"shortfalls": shortfalls})


def _wrong_answers(run: StoredRun, items: list[_Item]) -> dict[str, Share | int | None]:
    """Estimate the share of wrong gold answers among the kept questions.

    Only the random sample counts, because pairs that people chose to rate, such as doubted ones, are not typical.
    The sample goes on past the profile's size for as long as its pairs are rated. The filter's own decisions are used,
    because dropping the wrong answers that the sample turned up does not fix the rest of the dataset.
    """
    ranked, rated = sample(run, size=sys.maxsize), {item.pair_id for item in items}
    size = run.profile.alignment.sample
    sampled = [*ranked[:size], *takewhile(rated.__contains__, ranked[size:])]
    kept = {i for i, decision in run.some("filter", Decision, sampled).items() if decision.outcome == "kept"}
    scores = [fmean(rating.correctness for rating in item.ratings.values()) for item in items if item.pair_id in kept]
    wrong = share_of(sum(score < MIN_RIGHT_SCORE for score in scores), len(scores))
    return {"wrong_answers": wrong, "kept_in_sample": len(kept) * len(run.profile.question_spec.types)}


def _items(run: StoredRun, ratings: list[Rating]) -> Iterator[_Item]:
    by_item: dict[str, dict[str, Rating]] = defaultdict(dict)
    for rating in ratings:
        by_item[rating.item_id][rating.rater.lower()] = rating
    rated = {rating.pair_id for rating in ratings}
    comparisons = run.as_written.some("compare", Comparison, rated)
    for pair_id, judgement in run.some("judge", Judgement, rated).items():
        for question, verdict in zip(comparisons[pair_id].questions, judgement.verdicts, strict=True):
            if question.item_id in by_item:
                yield _Item(pair_id, question.type, verdict, by_item[question.item_id])


def _means(scale: str, items: list[_Item]) -> dict[str, float]:
    """Return the judge's and people's mean score. Each question weighs the same, however many people rated it."""
    return {
        "judge_mean": fmean(getattr(item.verdict, scale) for item in items),
        "people_mean": fmean(fmean(getattr(rating, scale) for rating in item.ratings.values()) for item in items),
    }


def _score_pairs(name: str, items: list[_Item]) -> list[tuple[int, int]]:
    """Pair the judge's score on one criterion with each rater's score for the same question.

    Raters are not averaged, so that the agreement figures are comparable with those between two people.
    """
    return [(getattr(item.verdict, name), getattr(rating, name)) for item in items for rating in item.ratings.values()]


def _criterion(name: str, items: list[_Item]) -> Criterion:
    pairs = _score_pairs(name, items)
    with_people = Agreement(
        comparisons=len(pairs), exact=exact_agreement(pairs), kappa=weighted_kappa(pairs), alpha=ordinal_alpha(pairs)
    )
    units = [{rater: getattr(rating, name) for rater, rating in item.ratings.items()} for item in items]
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


def _keep_decisions(items: list[_Item], thresholds: Thresholds, types: int) -> dict[str, tuple[bool, bool]]:
    """Return, for each fully rated pair, whether the judge keeps it and whether most of its raters would."""
    by_pair: dict[str, list[_Item]] = defaultdict(list)
    for item in items:
        by_pair[item.pair_id].append(item)
    keeps = {}
    for pair_id, questions in by_pair.items():
        raters = set.intersection(*(set(item.ratings) for item in questions))
        if raters and len(questions) == types:
            votes = [not any(thresholds.missed_by(item.ratings[rater]) for item in questions) for rater in raters]
            judge_keeps = not any(thresholds.missed_by(item.verdict) for item in questions)
            keeps[pair_id] = judge_keeps, 2 * sum(votes) > len(votes)
    return keeps


def _cautions(items: list[_Item], pairs: int, excluded: int) -> Iterator[str]:
    if excluded:
        yield f"Raters who were excluded from these figures: {excluded}."
    if not items:
        return
    if any(rater.startswith(SYNTHETIC_PREFIX) for item in items for rater in item.ratings):
        yield "These figures include synthetic ratings, which no person gave."
    if pairs < FEW_PAIRS:
        yield f"Too few ratings to rely on. Fully rated pairs: {pairs}; at least {FEW_PAIRS} are needed."
    for side, whose in enumerate(("the judge's", "people's")):
        tops = {name: fmean(pair[side] == 5 for pair in _score_pairs(name, items)) for name in CRITERIA}
        if crowded := [f"{name.replace('_', ' ')} ({top:.0%})" for name, top in tops.items() if top >= NEARLY_ALL]:
            yield (
                f"Nearly all of {whose} scores are 5 for {', '.join(crowded)}. There κ and α mean little, "
                "and exact agreement is high by chance."
            )
    if all(len(item.ratings) == 1 for item in items):
        yield "No question has two raters, so it is not known how far people agree with each other."


def _shortfalls(found: Alignment, required: Calibration, needed: int) -> Iterator[str]:
    """Yield each way in which the agreement misses the requirement. An undefined figure always misses it."""
    if found.pairs < needed:
        yield f"{found.pairs} of the {needed} pairs needed are fully rated"
        return
    figures = [("min_kept_share", "kept pairs", found.kept_by_people and found.kept_by_people.share)]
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

"""This module sums each model's scored answers into its figures, and ranks the models."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from mtqa.errors import InputError
from mtqa.metrics import grouped, overlap
from mtqa.questions.reply_words import reply_words
from mtqa.schemas.benchmark import Item
from mtqa.schemas.metric_forms import METRICS, ROTATED, form_of, in_order, metric_of
from mtqa.schemas.predictions import MATCHINGS, Entrant, Marked, Matching, is_failure
from mtqa.schemas.questions import CRITERIA, QUESTION_TYPES
from mtqa.schemas.relations import group_of
from mtqa.schemas.scores import Difference, Figure, Leaderboard, Official, Score

NOTABLE_GAP = 0.05  # warn if two matchings give accuracies that differ by this much
WEAK_GRADE = 3  # the paper classifies the errors of sentences whose mean grade is below this


@dataclass(frozen=True)
class ScoredAnswers:
    """These are one model's answers, each with its scores."""

    entrant: Entrant
    answers: list[Marked]


def leaderboard(
    benchmark: str, all_scored: Sequence[ScoredAnswers], matching: Matching, compared: Sequence[str] = ()
) -> Leaderboard:
    """Rank models by their accuracy on questions with fixed choices, and test whether the differences are significant.

    If every model was asked under rotated options, that accuracy is the one under all rotations. Each model is tested
    against the next in rank on it. If two are `compared`, only those are tested, on every metric.
    """
    by_name = {scored.entrant.name: scored for scored in all_scored}
    scores = [score(scored, matching) for scored in all_scored]
    main = "closed" + ROTATED * all(found.is_rotated for found in scores)
    scores.sort(key=lambda found: (-(found.figures[main].value if main in found.figures else -1), found.name))
    rivals = [tuple(compared)] if compared else list(pairwise(found.name for found in scores))
    differences = [
        found
        for one, another in rivals
        if one in by_name and another in by_name
        for found in _differences(by_name[one], by_name[another], matching)
        if compared or found.metric == main
    ]
    return Leaderboard(benchmark=benchmark, matching=matching, scores=scores, differences=differences)


def require_compared(boards: Sequence[Leaderboard], compared: Sequence[str]) -> None:
    """Raise InputError if the two models to compare have answered no question in common."""
    if compared and not any(board.differences for board in boards):
        names = ", ".join(dict.fromkeys(found.name for board in boards for found in board.scores))
        raise InputError(f"{' and '.join(compared)} have answered no question in common. The models are: {names}.")


def score(scored: ScoredAnswers, matching: Matching) -> Score:
    """Return all of one model's figures, with their intervals and any warnings."""
    answers, is_rotated = scored.answers, _is_rotated(scored.answers)
    figures = _figures(answers, matching, is_rotated)
    if bleu := grouped.pooled(((a.item.pair_id, a.bleu) for a in answers if a.bleu), overlap.bleu):
        figures["bleu"] = bleu
    attributes = _split(answers, lambda item: item.attribute)
    sentences = _split(answers, lambda item: None if item.choices else item.type)
    closed = _split(answers, lambda item: metric_of(item.type, item.form) if item.choices else None)
    by_type = {kind: closed[kind] for kind in in_order(closed)}
    by_matching = {m: {kind: fmean(a.is_right[m] for a in some) for kind, some in by_type.items()} for m in MATCHINGS}
    tracks = {t: h for a in answers for t, h in zip(a.item.heard, a.hearings, strict=False)}
    found = Score(
        **dict(_official(answers, figures)),
        **dict(scored.entrant),
        matching=matching,
        pairs=len({answer.item.pair_id for answer in answers}),
        figures=figures,
        unreadable={kind: sum(not (a.chosen or a.is_right["fair"]) for a in some) for kind, some in by_type.items()},
        failed=sum(answer.has_failed for answer in answers),
        by_matching=by_matching,
        by_attribute={name: _figures(some, matching, is_rotated) for name, some in attributes.items()},
        by_sentence_type={name: _figures(some, matching) for name, some in sentences.items() if len(sentences) > 1},
        chance=_chance([answer.item for answer in answers], is_rotated),
        tracks=max(len(answer.item.labels) for answer in answers),
        error_kinds=_error_kinds(answers),
        controls=_controls(answers, matching),
        heard=sum(h.heard for h in tracks.values()) / sum(h.length for h in tracks.values()) if tracks else None,
        cropped=sum(hearing.heard < hearing.length for hearing in tracks.values()),
    )
    return found.model_copy(update={"warnings": list(_warnings(found, answers, len(tracks)))})


def _split(answers: list[Marked], name_of: Callable[[Item], str | None]) -> dict[str, list[Marked]]:
    """Return the answers under their questions' names, in alphabetical order, without those that have no name."""
    found: dict[str, list[Marked]] = defaultdict(list)
    for answer in answers:
        if name := name_of(answer.item):
            found[name].append(answer)
    return dict(sorted(found.items()))


def _is_rotated(answers: list[Marked]) -> bool:
    return any(answer.is_right_rotated for answer in answers)


def _accuracies(item: Item, is_rotated: bool) -> tuple[list[str], list[str]]:
    """Return the accuracies that a closed question counts towards: the plain ones, and those under all rotations."""
    own = metric_of(item.type, item.form)
    group = [group_of(item.attribute)] if item.form == "choice" and item.attribute else []
    rotated = [own + ROTATED] * bool(item.options) + ["closed" + ROTATED]
    return [own, *group, "closed"], rotated * is_rotated


def _chance(items: list[Item], is_rotated: bool) -> dict[str, float]:
    """Return what guessing scores on each accuracy, or nothing for the paper's types, whose levels are in METRICS."""
    if all(
        item.clips or (item.type in QUESTION_TYPES and not item.own_form and not item.more_tracks) for item in items
    ):
        return {}
    odds: dict[str, list[float]] = defaultdict(list)
    for item in (item for item in items if item.choices):
        for metrics, guesses in zip(_accuracies(item, is_rotated), (1, len(item.options) or 1), strict=True):
            for metric in metrics:
                odds[metric].append(len(item.choices) ** -guesses)
    return {metric: fmean(own) for metric, own in odds.items()}


def _values(answer: Marked, matching: Matching, is_rotated: bool) -> dict[str, float]:
    """Return one answer's value on each metric. A judge whose call failed gives none."""
    if answer.is_right:
        plain, rotated = _accuracies(answer.item, is_rotated)
        is_right, is_always = answer.is_right[matching], (answer.is_right_rotated or answer.is_right)[matching]
        return dict.fromkeys(plain, float(is_right)) | dict.fromkeys(rotated, float(is_always))
    return answer.overlap | {f"judge {judge}": grade.mean for judge, grade in answer.grades.items() if grade}


def _figures(answers: list[Marked], matching: Matching, is_rotated: bool = False) -> dict[str, Figure]:
    scores: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for answer in answers:
        for metric, value in _values(answer, matching, is_rotated).items():
            scores[metric].append((answer.item.pair_id, value))
    figures = {
        metric: grouped.accuracy(own) if form_of(metric).is_accuracy else grouped.mean(own, *_range(metric))
        for metric, own in scores.items()
    }
    return {metric: figure for metric, figure in figures.items() if figure}


def _range(metric: str) -> tuple[float, float]:
    return form_of(metric).least, form_of(metric).most


def _official(answers: list[Marked], figures: dict[str, Figure]) -> Official:
    """Return the figures under the names that the paper's scorer uses."""
    values = {metric: figure.value for metric, figure in figures.items()}
    judged: dict[str, float | int | str | None] | None = None
    if judge := next((name for answer in answers for name in answer.grades), None):
        grades = [grade for answer in answers if (grade := answer.grades.get(judge))]
        judged = {f"{name}_mean": fmean(getattr(g, name) for g in grades) if grades else None for name in CRITERIA}
        judged |= {"n_scored": len(grades), "model": judge}
    return Official(
        counts=Counter(str(answer.item.type) for answer in answers),
        yes_no_accuracy=values.get("yes_no"),
        short_answer_accuracy=values.get("short_answer"),
        sentence={name: values[name] for name in METRICS if name in values and not METRICS[name].is_accuracy} or None,
        judge=judged,
    )


def _error_kinds(answers: list[Marked]) -> dict[str, dict[str, int]]:
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for answer in answers:
        for judge, grade in answer.grades.items():
            kinds[judge].update([grade.error_kind] if grade and grade.mean < WEAK_GRADE else [])
    return {judge: dict(counts) for judge, counts in kinds.items()}


def _controls(answers: list[Marked], matching: Matching) -> dict[str, Figure]:
    """Return a model's accuracy with silence and with swapped tracks, its gain from listening, and its consistency.

    An answer is consistent if the model picks the same recording again after the tracks are swapped.
    """
    silent = [(a.item.pair_id, a, a.controls["no_audio"]) for a in answers if "no_audio" in a.controls]
    swaps = [(a.item.pair_id, a, a.controls["swapped"]) for a in answers if "swapped" in a.controls]
    figures = {
        "no_audio": grouped.accuracy((i, control.is_right[matching]) for i, _, control in silent),
        "listening": grouped.mean(((i, a.is_right[matching] - c.is_right[matching]) for i, a, c in silent), -1, 1),
        "swapped": grouped.accuracy((i, control.is_right[matching]) for i, _, control in swaps),
        "consistent": grouped.accuracy(
            (i, bool(a.chosen and a.item.as_turned(a.chosen) == c.chosen)) for i, a, c in swaps
        ),
    }
    return {name: figure for name, figure in figures.items() if figure}


def _differences(one: ScoredAnswers, another: ScoredAnswers, matching: Matching) -> Iterator[Difference]:
    """Yield the paired difference between two models on each metric, over the questions that both answered."""
    is_rotated = _is_rotated(one.answers) and _is_rotated(another.answers)
    theirs = {_identity(answer): _values(answer, matching, is_rotated) for answer in another.answers}
    gaps: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for answer in one.answers:
        for metric, value in _values(answer, matching, is_rotated).items():
            if metric in (rival := theirs.get(_identity(answer), {})):
                gaps[metric].append((answer.item.pair_id, value - rival[metric]))
    for metric in in_order(gaps):
        least, most = _range(metric)
        if figure := grouped.mean(gaps[metric], least - most, most - least):
            names = {"one": one.entrant.name, "another": another.entrant.name}
            yield Difference(**names, metric=metric, figure=figure, p_value=grouped.p_value(gaps[metric]))


def _identity(answer: Marked) -> tuple[str, str, str]:
    """Identify a question by its id and its tracks, because two benchmarks may use the same ids."""
    return answer.item.item_id, answer.item.track_a, answer.item.track_b


def _warnings(found: Score, answers: list[Marked], tracks: int) -> Iterator[str]:
    own = found.by_matching[found.matching]
    for matching in ("exact", "official") if found.matching == "fair" else ("fair",):
        others = found.by_matching[matching]
        if far := [kind for kind in own if abs(others[kind] - own[kind]) >= NOTABLE_GAP]:
            gaps = (f"{form_of(kind).heading.lower()} {others[kind]:.1%} against {own[kind]:.1%}" for kind in far)
            yield f"--matching {matching} gives very different figures: {', '.join(gaps)}."
    repeats = (text for a in answers for text in (*a.rotations, *(control.text for control in a.controls.values())))
    if failed := found.failed + sum(map(is_failure, repeats)):
        yield f"Failed calls, which count as wrong: {failed:,}."
    ungraded = Counter(judge for answer in answers for judge, grade in answer.grades.items() if not grade)
    yield from (f"Sentences without a score, since {judge}'s call failed: {n:,}." for judge, n in ungraded.items())
    if found.cropped:
        yield f"It heard only the start of {found.cropped:,} of {tracks:,} tracks: {found.heard:.0%} of the audio."
    yield from _language_warnings([answer.item for answer in answers])


def _language_warnings(items: list[Item]) -> Iterator[str]:
    for language in sorted({item.language for item in items if item.language and item.choices}):
        if not reply_words(language):
            yield f"mtqa does not know the words for yes, no and track in {language}, and reads only the English ones."
    for language in sorted({item.language for item in items if item.language and not item.choices}):
        yield (
            f"The sentences are in {language}, so BLEU uses the tokenizer {overlap.bleu_tokenizer(language)} and ROUGE "
            "does not stem. Neither compares with figures for another language."
        )
    unnamed = (item for item in items if not (item.language or item.choices or item.answer.isascii()))
    if foreign := sum(overlap.is_beyond_english(item.sided(item.answer)) for item in unnamed):
        yield (
            f"Gold sentences that do not look English, so that BLEU and ROUGE miss their words: {foreign:,}. "
            "Name their language in a column `language`."
        )

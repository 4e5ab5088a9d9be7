"""This module writes the questions of a profile's own design by rule, from the measurements of two to five tracks.

No wording depends on which track is the answer, and the tracks' order is drawn at random, so the answers are balanced.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, permutations, product

from mtqa.engine.compute import Function
from mtqa.questions.brief import Brief
from mtqa.rules import group_wording as wording
from mtqa.rules import writer
from mtqa.rules.scales import SCALES
from mtqa.rules.solver import odd_margin, places
from mtqa.rules.wording import WORDING
from mtqa.schemas.measurements import Measures
from mtqa.schemas.question_spec import NUMBER_WORDS, QuestionSpec, type_title
from mtqa.schemas.questions import Claim, Comparison, Draft, Side

CLOSELY_LINKED = {"brightness", "rhythmic_density"}  # In real music, the brighter track is nearly always the busier.
MIN_ODD_MARGIN = 1  # in clear differences; the odd track is this much farther from the others than they are apart


@dataclass(frozen=True)
class Group:
    """This class holds the writer's input for one group of tracks."""

    brief: Brief
    spec: QuestionSpec
    tracks: dict[Side, Measures]


@dataclass(frozen=True)
class Ranking:
    """This is the order of a group's tracks on one property, seen from its high end or from its low end."""

    group: Group
    attribute: str
    is_highest_first: bool
    order: tuple[Side, ...]
    gaps: tuple[float, ...]  # between each track and the next, in clear differences

    @property
    def phrase(self) -> wording.Phrase:
        return self.group.brief.pick(f"phrase {self.attribute}", wording.PHRASES[self.attribute])

    @property
    def topic(self) -> str:
        return self.group.brief.pick(f"topic {self.attribute}", WORDING[self.attribute].topics)

    @property
    def first_end(self) -> str:
        """This says what the first track has, such as "the fastest tempo"."""
        return self.phrase.end(self.is_highest_first, len(self.order))

    @property
    def evidence(self) -> str:
        return " ".join(f"{side} {WORDING[self.attribute].evidence.format(v)}." for side, v in self._values().items())

    def claims(self, compared: Sequence[tuple[Side, Side]] | None = None) -> list[Claim]:
        """Return each track's value, and the comparisons, which by default put the first track before each other."""
        relation = "higher_than_other" if self.is_highest_first else "lower_than_other"
        values = [writer.claim_of(self.attribute, side, "is", value) for side, value in self._values().items()]
        return values + [
            writer.claim_of(self.attribute, one, relation, other_track=another if len(self.order) > 2 else None)
            for one, another in compared or [(self.order[0], rival) for rival in self.order[1:]]
        ]

    def _values(self) -> dict[Side, str]:
        scale = SCALES[self.attribute]
        return {side: scale.spell(scale.value(own) or 0) for side, own in self.group.tracks.items()}


def _write_comparison(group: Group) -> Comparison:
    """Write one question of each type, each on a property of its own if the profile allows enough of them."""
    rankings, spec = list(_rankings(group)), group.spec
    usable = {kind.name: list(_usable(kind.name, rankings)) for kind in spec.types}
    if lacking := [name for name, own in usable.items() if not own]:
        kind = type_title(lacking[0]).lower()
        return Comparison(questions=[], declined=f"no measurement differs as clearly as the {kind} question needs")
    closed = [kind.name for kind in spec.types if kind.form != "sentence"]
    chosen = _assign(closed, usable, spec.may_repeat_attributes)
    if chosen is None:
        return Comparison(questions=[], declined="too few measurements differ clearly to give each question its own")
    asked = {ranking.attribute for own in chosen.values() for ranking in own}
    for name in usable.keys() - chosen.keys():
        chosen[name] = min(usable[name], key=lambda own: sum(ranking.attribute in asked for ranking in own))
    return group.brief.comparison(ASKERS[kind.name](group, *chosen[kind.name]) for kind in spec.types)


def _rankings(group: Group) -> Iterator[Ranking]:
    """Yield the tracks' order on each property from both of its ends, in the order in which to try them."""
    brief, names = group.brief, [name for name in SCALES if name in group.spec.attributes]
    # Loudness says least about the music, and one quiet intro can make a whole dynamic range, so they come last.
    for name in sorted(brief.in_order_of_preference(names), key=lambda name: (name == "dynamics", name == "loudness")):
        placed = places(name, group.tracks) or {}
        clear = (two for two in combinations(placed, 2) if placed[two[1]] - placed[two[0]] >= 1)
        if not all(SCALES[name].is_stated_in_order(group.tracks[high], group.tracks[low]) for low, high in clear):
            continue
        for is_highest_first in brief.pick(f"end {name}", ((True, False), (False, True))) if placed else ():
            order = tuple(placed)[:: -1 if is_highest_first else 1]
            gaps = tuple(abs(placed[one] - placed[another]) for one, another in pairwise(order))
            yield Ranking(group, name, is_highest_first, order, gaps)


def _usable(kind: str, rankings: list[Ranking]) -> Iterator[tuple[Ranking, ...]]:
    """Yield each ranking, or two on different properties, that is clear enough for a question of this type."""
    ends = [ranking for ranking in rankings if ranking.gaps[0] >= 1]
    orders = [(ranking,) for ranking in ends if min(ranking.gaps) >= 1 and len(ranking.order) > 2]
    if kind == "ordering":
        yield from orders
    elif kind == "odd_one_out":
        margins = ((own, odd_margin(own.attribute, own.order[0], own.group.tracks) or 0) for own in ends)
        yield from ((ranking,) for ranking, margin in margins if margin >= MIN_ODD_MARGIN)
    elif kind in ("multiple_choice", "sentence"):
        twos = [(one, another) for one, another in permutations(ends, 2) if one.attribute != another.attribute]
        yield from sorted(twos, key=_predictability) if kind == "multiple_choice" else twos
        if kind == "multiple_choice":
            yield from orders
        elif ends and len(SCALES.keys() & set(ends[0].group.spec.attributes)) == 1:
            yield (ends[0],)
    else:
        yield from ((ranking,) for ranking in ends)


def _predictability(two: tuple[Ranking, Ranking]) -> tuple[bool, bool]:
    """Return a sort key that puts last the two properties of which a solver could guess one from the other.

    The brief decides whether the right option of a pair should have one track higher in both. The filter drops what
    is still uneven, and this leaves it less to drop.
    """
    one, another = two
    is_together = (one.order[0] == another.order[0]) == (one.is_highest_first == another.is_highest_first)
    is_unwanted = len(one.order) == 2 and is_together != one.group.brief.pick("together", (True, False))
    return {one.attribute, another.attribute} == CLOSELY_LINKED, is_unwanted


def _assign(
    kinds: list[str], usable: dict[str, list[tuple[Ranking, ...]]], may_repeat: bool
) -> dict[str, tuple[Ranking, ...]] | None:
    """Give each type of question a main property that no other has. Failing that, repeat one if that is allowed."""
    firsts = [{own[0].attribute: own for own in reversed(usable[kind])} for kind in kinds]
    candidates = [sorted(own.values(), key=usable[kind].index) for kind, own in zip(kinds, firsts, strict=True)]
    best = max(product(*candidates), key=lambda chosen: len({own[0].attribute for own in chosen}))
    is_distinct = len({own[0].attribute for own in best}) == len(kinds)
    return dict(zip(kinds, best, strict=True)) if is_distinct or may_repeat else None


def _ask_yes_no(group: Group, ranking: Ranking) -> Draft:
    brief, (first, *rest) = group.brief, ranking.order
    if len(rest) == 1:
        return writer.ask_yes_no(brief, _difference(ranking))
    subject = first if brief.yes_no == "yes" else brief.pick("subject", sorted(rest))
    question = _worded(group, "yes_no", wording.YES_NO, track=subject, end=ranking.first_end)
    conclusion = f"{first} has {ranking.first_end}, and the answer is {brief.yes_no}."
    return _draft("yes_no", [ranking], question, brief.yes_no, conclusion)


def _ask_which_track(group: Group, ranking: Ranking) -> Draft:
    if len(ranking.order) == 2:
        return writer.ask_which_track(group.brief, _difference(ranking))
    question, first = _worded(group, "which", wording.WHICH, end=ranking.first_end), ranking.order[0]
    return _draft("short_answer", [ranking], question, first, f"{first} has {ranking.first_end}.")


def _ask_odd_one_out(group: Group, ranking: Ranking) -> Draft:
    question, first = _worded(group, "odd", wording.ODD_ONE_OUT, topic=ranking.topic), ranking.order[0]
    return _draft("odd_one_out", [ranking], question, first, f"{first} is far from the others, which are closer.")


def _ask_ordering(group: Group, ranking: Ranking, kind: str = "ordering") -> Draft:
    last_end, answer = ranking.phrase.end(not ranking.is_highest_first, len(ranking.order)), ", ".join(ranking.order)
    frames = wording.ORDERING if kind == "ordering" else wording.CHOICE_OF_ORDERS
    question = _worded(group, kind, frames, first=ranking.first_end, last=last_end)
    draft = _draft(kind, [ranking], question, answer, f"the order is {answer}.")
    return draft.model_copy(update={"claims": ranking.claims(list(pairwise(ranking.order)))})


def _ask_multiple_choice(group: Group, *rankings: Ranking) -> Draft:
    """Write a multiple-choice question whose options each name one track for each of two properties.

    Each property has its right track and one wrong track. The options are the four combinations, so none stands out.
    With one property, the options are the right order, another one, and the reverse of each.
    """
    brief = group.brief
    if len(rankings) == 1:
        draft, order = _ask_ordering(group, rankings[0], "multiple_choice"), rankings[0].order
        another = brief.pick(
            "other order", [own for own in permutations(sorted(order)) if order not in (own, own[::-1])]
        )
        wrong = [", ".join(own) for own in (order[::-1], another, another[::-1])]
    else:
        tracks = [(own.order[0], brief.pick(f"wrong {own.attribute}", sorted(own.order[1:]))) for own in rankings]
        halves = [[f"{side} has {own.first_end}" for side in two] for own, two in zip(rankings, tracks, strict=True)]
        answer, *wrong = map(", and ".join, product(*halves))
        question = _worded(group, "choice", wording.MULTIPLE_CHOICE, topic=_topics(rankings))
        draft = _draft("multiple_choice", rankings, question, answer, f"{answer}.")
    return draft.model_copy(update={"options": brief.options("multiple_choice", draft.answer, wrong)})


def _ask_for_sentence(group: Group, *rankings: Ranking) -> Draft:
    if len(group.tracks) == len(rankings) == 2:
        return writer.ask_for_sentence(group.brief, *map(_difference, rankings))

    def has(side: Side, ranking: Ranking) -> str:
        is_higher = ranking.is_highest_first == (side == ranking.order[0])
        return f"{side} has {wording.comparative(ranking.attribute, is_higher)}"

    if len(group.tracks) == 2:
        question = _worded(group, "sentence", wording.SENTENCE, topic=_topics(rankings))
        clauses = [has(side, rankings[0]) for side in group.tracks]
    else:
        ends = " and which has ".join(own.first_end for own in rankings)
        question = _worded(group, "sentence", wording.SENTENCE_ON_A_GROUP, ends=ends)
        clauses = [f"{has(own.order[0], own)} than {_listed(own.order[1:])}" for own in rankings]
    answer = f"{', while '.join(clauses)}."
    return _draft("sentence", rankings, question, answer, answer)


def _difference(ranking: Ranking) -> writer.Fact:
    fact = writer.clear_difference(ranking.attribute, *ranking.group.tracks.values())
    assert fact  # The ranking's gap is clear.
    return fact


def _topics(rankings: Sequence[Ranking]) -> str:
    return " and ".join(ranking.topic for ranking in rankings)


def _listed(sides: Sequence[Side]) -> str:
    *first, last = sorted(sides)
    return f"{', '.join(first)} and {last}" if first else last


def _worded(group: Group, purpose: str, frames: Sequence[str], **words: str) -> str:
    return group.brief.pick(f"{purpose} wording", frames).format(number=NUMBER_WORDS[len(group.tracks)], **words)


def _draft(kind: str, rankings: Sequence[Ranking], question: str, answer: str, conclusion: str) -> Draft:
    return Draft(
        type=kind,
        attributes=[ranking.attribute for ranking in rankings],
        question=question,
        answer=answer,
        reasoning=f"{' '.join(ranking.evidence for ranking in rankings)} So {conclusion}",
        claims=[claim for ranking in rankings for claim in ranking.claims()],
    )


ASKERS: dict[str, Callable[..., Draft]] = {
    "yes_no": _ask_yes_no,
    "short_answer": _ask_which_track,
    "sentence": _ask_for_sentence,
    "multiple_choice": _ask_multiple_choice,
    "odd_one_out": _ask_odd_one_out,
    "ordering": _ask_ordering,
}
GROUP_WRITER = Function(_write_comparison, "rules: clear rankings v1")

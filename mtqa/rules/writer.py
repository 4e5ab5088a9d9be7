"""This module writes a pair's three questions by rule, on the measurements in which its tracks clearly differ."""

from dataclasses import dataclass

from mtqa.engine.compute import Function
from mtqa.questions.brief import Brief
from mtqa.rules import wording
from mtqa.rules.scales import SCALES, mode
from mtqa.rules.wording import WORDING, Pole
from mtqa.schemas.measurements import Measures
from mtqa.schemas.questions import SIDES, Claim, Comparison, Draft, QuestionType, Side, other

ATTRIBUTES_FOR_NO_REPEAT = 4  # one each for the yes/no and the short answer, and two for the sentence


@dataclass(frozen=True)
class Fact:
    """This class holds how two tracks compare in one property, such as tempo, with a text giving the values."""

    attribute: str
    evidence: str
    claims: list[Claim]
    topics: tuple[str, ...]  # the names by which a sentence question may ask for it
    poles: dict[Side, Pole]  # the wordings that are true of each track in the comparison, such as those for "faster"


def _write_comparison(case: tuple[Brief, Measures, Measures]) -> Comparison:
    brief, a, b = case
    clear = clear_differences(brief, a, b)
    # Loudness differs more often than anything else and says least about the music, so it comes last of three or more.
    if len(clear) > 2:
        clear.sort(key=lambda fact: fact.attribute == "loudness")
    if len(clear) < 2:
        return decline(clear)

    # Whether the modes are asked about must not depend on whether they differ, or asking would give the answer away.
    modes = mode_fact(a, b)
    if modes and (len(clear) < ATTRIBUTES_FOR_NO_REPEAT or brief.pick("ask for mode", (True, False, False))):
        yes_no, unused = ask_same_mode(brief, modes, mode(a) == mode(b)), clear[1:]
    else:
        yes_no, unused = ask_yes_no(brief, clear[1]), clear[2:]
        if modes and mode(a) != mode(b):
            unused.insert(0, modes)
    # The sentence takes attributes that are not yet asked about, as far as there are any.
    first, second = [*unused, *clear][:2]
    return brief.comparison([yes_no, ask_which_track(brief, clear[0]), ask_for_sentence(brief, first, second)])


def clear_differences(brief: Brief, a: Measures, b: Measures) -> list[Fact]:
    """Return the measurements in which two tracks clearly differ, in the order that the brief prefers."""
    clear = [fact for name in brief.in_order_of_preference(SCALES) if (fact := clear_difference(name, a, b))]
    # One quiet intro can make a track's whole dynamic range, so that is asked about only if little else differs.
    steady = [fact for fact in clear if fact.attribute != "dynamics"]
    return steady if len(steady) >= 2 else clear


def decline(clear: list[Fact]) -> Comparison:
    """Return the refusal to write questions on a pair that has fewer than two clear differences."""
    found = f"only {clear[0].attribute.replace('_', ' ')} differs" if clear else "nothing differs"
    return Comparison(questions=[], declined=f"{found} clearly, and three questions need two differences")


def clear_difference(attribute: str, a: Measures, b: Measures) -> Fact | None:
    """Return how two tracks differ in a property such as tempo, or None if the gap is small or a value is unsure."""
    scale = SCALES[attribute]
    gap, one, two = scale.gap(a, b), scale.value(a), scale.value(b)
    if gap is None or one is None or two is None or abs(gap) < 1:
        return None
    if not scale.is_stated_in_order(*((a, b) if gap > 0 else (b, a))):
        return None
    higher: Side = "Track A" if gap > 0 else "Track B"
    values = {side: scale.spell(value) for side, value in zip(SIDES, (one, two), strict=True)}
    evidence = " ".join(f"{side} {WORDING[attribute].evidence.format(value)}." for side, value in values.items())
    claims = [claim_of(attribute, side, "is", value) for side, value in values.items()]
    claims.append(claim_of(attribute, higher, "higher_than_other"))
    own = WORDING[attribute]
    return Fact(attribute, evidence, claims, own.topics, {higher: own.more, other(higher): own.less})


def mode_fact(a: Measures, b: Measures) -> Fact | None:
    """Return whether each of two tracks is in major or minor, or None if either key is unsure.

    The tonic is left out: it is measured wrongly more often than the mode, and few listeners can name it.
    """
    if not (mode(a) and mode(b)):
        return None
    claims = [claim_of("mode", side, "is", mode(measures)) for side, measures in zip(SIDES, (a, b), strict=True)]
    relation = claim_of("mode", "Track A", "same_as_other" if mode(a) == mode(b) else "differs_from_other")
    poles = {claim.track: Pole((), (), (f"is in a {claim.value} key",)) for claim in claims}
    evidence = " ".join(f"{side} {pole.clauses[0]}." for side, pole in poles.items())
    return Fact("key", evidence, [*claims, relation], (wording.MODE_TOPIC,), poles)


def claim_of(
    measure: str, track: Side, relation: str, value: str | None = None, other_track: Side | None = None
) -> Claim:
    """Return a measurable statement that a question rests on."""
    fields = {"measure": measure, "track": track, "relation": relation, "value": value, "other_track": other_track}
    return Claim.model_validate(fields)


def ask_yes_no(brief: Brief, fact: Fact) -> Draft:
    """Write a yes/no question that compares the tracks.

    The track that is named first and the answer are drawn independently, so neither the order of the tracks nor the
    choice of "faster" or "slower" gives the answer away.
    """
    subject = brief.pick("subject", SIDES)
    asked = fact.poles[subject if brief.yes_no == "yes" else other(subject)]
    question = brief.pick("yes_no wording", asked.yes_no).format(x=subject, y=other(subject))
    reasoning = f"{fact.evidence} So {subject} {fact.poles[subject].clauses[0]}, and the answer is {brief.yes_no}."
    return _draft("yes_no", [fact], question, brief.yes_no, reasoning)


def ask_same_mode(brief: Brief, fact: Fact, is_same: bool) -> Draft:
    """Write a yes/no question on whether both tracks are in major or both in minor."""
    wordings = wording.SAME_MODE if is_same == (brief.yes_no == "yes") else wording.OTHER_MODE
    question = brief.pick("yes_no wording", wordings)
    finding = "are the same" if is_same else "differ"
    reasoning = f"{fact.evidence} So their modes {finding}, and the answer is {brief.yes_no}."
    return _draft("yes_no", [fact], question, brief.yes_no, reasoning)


def ask_which_track(brief: Brief, fact: Fact) -> Draft:
    """Write a question whose answer is the track that the brief asks for."""
    pole = fact.poles[brief.short_answer]
    reasoning = f"{fact.evidence} So {brief.short_answer} {pole.clauses[0]}."
    return _draft("short_answer", [fact], brief.pick("which wording", pole.which), brief.short_answer, reasoning)


def ask_for_sentence(brief: Brief, first: Fact, second: Fact) -> Draft:
    """Write a question whose answer is one sentence on how the tracks differ in two properties."""

    def topic(fact: Fact) -> str:
        return brief.pick(f"topic {fact.attribute}", fact.topics)

    def clause(fact: Fact, side: Side) -> str:
        return brief.pick(f"clause {fact.attribute}", fact.poles[side].clauses)

    question = brief.pick("sentence wording", wording.SENTENCE_QUESTIONS).format(topic(first), topic(second))
    one, two = (f"{side} {_join_clauses(clause(first, side), clause(second, side))}" for side in SIDES)
    answer = f"{one}, {brief.pick('link', ('while', 'whereas'))} {two}."
    return _draft("sentence", [first, second], question, answer, f"{first.evidence} {second.evidence} So {answer}")


def _join_clauses(one: str, another: str) -> str:
    """Join two clauses without repeating their verb, as in "has a darker tone and a lighter low end"."""
    verb, rest = another.split(" ", 1)
    return f"{one} and {rest if one.startswith(f'{verb} ') else another}"


def _draft(kind: QuestionType, facts: list[Fact], question: str, answer: str, reasoning: str) -> Draft:
    attributes, claims = [fact.attribute for fact in facts], [claim for fact in facts for claim in fact.claims]
    return Draft(
        type=kind, attributes=list(attributes), question=question, answer=answer, reasoning=reasoning, claims=claims
    )


WRITER = Function(_write_comparison, "rules: clear differences v1")

"""This module writes retrieval queries and grades clips' relevance by rule, from measurements and genre tags."""

import re
from bisect import bisect
from dataclasses import dataclass

from mtqa.engine.compute import Function
from mtqa.engine.keys import short_id
from mtqa.errors import ItemError
from mtqa.questions.brief import Brief
from mtqa.rules.captions import GRADES
from mtqa.rules.scales import SCALES, mode
from mtqa.schemas.measurements import Measures
from mtqa.schemas.retrieval import MAX_GRADE, Condition, Query, Relevance

STYLES = ("keywords", "description", "request", "question")
# Each word of the captions' GRADES has a phrase, from low to high. Loudness has none: many retrievers normalise it.
PHRASES = {
    "tempo": ("a slow tempo", "a moderate tempo", "a brisk tempo", "a fast tempo"),
    "dynamics": ("an even level", "a level that varies a little", "a level that varies widely"),
    "brightness": ("a dark tone", "a balanced tone", "a bright tone"),
    "bass_weight": ("light bass", "solid bass", "heavy bass"),
    "rhythmic_density": ("a sparse rhythm", "a moderately busy rhythm", "a busy rhythm"),
    "mode": ("a major key", "a minor key"),
}
FRAMES = {
    "description": ("music with {}", "a piece that has {}"),
    "request": ("Find me something with {}.", "I need a track with {}."),
    "question": ("Is there a song with {}?", "What do you have with {}?"),
}

Facts = dict[str, list[str]]  # by attribute, the phrases that are true; none where it is unsure


@dataclass(frozen=True)
class QueryPlan:
    """This class specifies one retrieval query to write about a clip.

    Its style and its number of conditions come from a hash, so that queries vary.
    """

    clip_id: str
    turn: int
    seed: int

    @property
    def subject(self) -> str:
        return f"{self.clip_id}:{self.turn}"

    @property
    def brief(self) -> Brief:
        return Brief(f"{self.seed} {self.subject}")

    @property
    def shape(self) -> tuple[str, int, int]:
        """This is the query's style, the number of properties that it asks for, and the number that it excludes."""
        pick = self.brief.pick
        return pick("style", STYLES), pick("wanted", (1, 2, 2, 3, 3, 4)), pick("excluded", (0, 0, 1))

    def query(self, text: str, conditions: list[Condition]) -> Query:
        """Return the query with this text and these conditions. Its id is a hash of both."""
        own = short_id([text, [dict(condition) for condition in conditions]])
        return Query(query_id=own, text=text, style=self.shape[0], conditions=conditions, source=self.clip_id)


def facts_of(measured: Measures, genre: str | None) -> Facts:
    """Return the phrases that are true of a clip, such as "a slow tempo", keyed by the property that they describe."""
    facts: Facts = {
        name: [PHRASES[name][bisect(limits, value)]]
        for name, (_, limits, _) in GRADES.items()
        if name in PHRASES and (value := SCALES[name].heard(measured)) is not None
    }
    tags = (" ".join(tag.casefold().split()) for tag in re.split("[,;]", genre or ""))
    genres = [f"a {tag} sound" for tag in tags if tag]
    return {**facts, "mode": [f"a {mode(measured)} key"] * bool(mode(measured)), "genre": genres}


def _write_query(case: tuple[QueryPlan, Facts]) -> Query:
    order, facts = case
    (style, wanted, excluded), brief = order.shape, order.brief
    if not (known := brief.in_order_of_preference(name for name, phrases in facts.items() if phrases)):
        raise ItemError("nothing is known of it")
    conditions = [
        Condition(text=brief.pick(name, facts[name]), is_negated=False, attribute=name) for name in known[:wanted]
    ]
    for name in [name for name in known[wanted:] if name in PHRASES][:excluded]:
        farthest = PHRASES[name][0 if 2 * PHRASES[name].index(facts[name][0]) >= len(PHRASES[name]) else -1]
        conditions.append(Condition(text=farthest, is_negated=True, attribute=name))
    has, lacks = ([c.text for c in conditions if c.is_negated == is_negated] for is_negated in (False, True))
    if style == "keywords":
        return order.query(", ".join([*map(_keyword, has), *(f"no {_keyword(text)}" for text in lacks)]), conditions)
    listed = " and ".join(filter(None, (", ".join(has[:-1]), has[-1])))
    listed += "".join(f", but without {text}" for text in lacks)
    return order.query(brief.pick("frame", FRAMES[style]).format(listed), conditions)


def _keyword(phrase: str) -> str:
    return re.sub(r"\Aan? | sound\Z", "", phrase)


def _grade_clip(case: tuple[list[Condition], Facts]) -> Relevance:
    """Grade a clip's relevance to a query from 0 to 3, by the query's conditions, such as "a slow tempo".

    The grade is None if it would depend on an unsure measurement.
    """
    conditions, facts = case
    holds = {
        condition: (condition.text in known) != condition.is_negated
        if (known := facts.get(condition.attribute or ""))
        else None
        for condition in conditions
    }
    grades = {_grade({c: guess if held is None else held for c, held in holds.items()}) for guess in (False, True)}
    words = {True: "holds", False: "fails", None: "unsure"}
    return Relevance.model_validate(
        {
            "grade": grades.pop() if len(grades) == 1 else None,
            "reason": "; ".join(f"{'without ' * c.is_negated}{c.text}: {words[held]}" for c, held in holds.items()),
            "breaks_negation": any(condition.is_negated and held is False for condition, held in holds.items()),
        }
    )


def _grade(holds: dict[Condition, bool]) -> int:
    """Return a clip's relevance from 0 to 3, by how many of a query's conditions it meets.

    A clip that meets only negative conditions, such as "without heavy bass", gets 0.
    """
    if not any(held for condition, held in holds.items() if not condition.is_negated):
        return 0
    return MAX_GRADE if all(holds.values()) else 2 if 2 * sum(holds.values()) > len(holds) else 1


WRITER = Function(_write_query, "rules: measured queries v1")
GRADER = Function(_grade_clip, "rules: share of conditions v1")

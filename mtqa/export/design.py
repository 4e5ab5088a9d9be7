"""This module describes a benchmark's design for its dataset card."""

from collections import Counter
from collections.abc import Iterator

from mtqa.schemas.languages import language_code
from mtqa.schemas.profile import Chat, Profile
from mtqa.schemas.question_spec import DEFAULT_SPEC, NUMBER_WORDS, QuestionSpec, TypeSpec
from mtqa.schemas.tables import Table, cells
from mtqa.store.runs import StoredRun

PREFERENCES = {
    "different_genre": "tracks of different genres",
    "same_genre": "tracks of the same genre",
    "similar": "tracks that are near in caption and measurements, yet have a clear difference",
}
BUILT_IN_RUBRIC = "Built in: the judge's prompt has the rubric."


def language_tag(spec: QuestionSpec) -> str | None:
    """Return the ISO 639-1 code of the questions' language, which for "Swiss German" is that of German."""
    name = spec.language or "English"
    return next(filter(None, map(language_code, [name, *(word.strip("(),") for word in name.split()[::-1])])), None)


def differences(run: StoredRun) -> list[str]:
    """Return a phrase on each way in which a run's design differs from that of Jamendo-MT-QA."""
    profile, spec = run.profile, run.profile.question_spec
    prefer = profile.pairing.prefer
    found = {
        f"a question is on {NUMBER_WORDS[spec.tracks]} tracks and not on two": spec.tracks != DEFAULT_SPEC.tracks,
        "its types of question are not just the paper's three": spec.forms != DEFAULT_SPEC.forms,
        "its profile gives instructions for a type": any(kind.instructions for kind in spec.types),
        "its profile chooses the attributes": spec.attributes != DEFAULT_SPEC.attributes or spec.descriptions,
        f"its questions are in {spec.language}": spec.language,
        "its judge scores further criteria": profile.criteria,
        "it has a floor on the difficulty": "difficulty" in dict(profile.thresholds),
        f"it prefers {PREFERENCES[prefer]}": prefer != "different_genre" and not run.settings.pairs,
    }
    return [phrase for phrase, applies in found.items() if applies]


def tables(profile: Profile, questions: Counter[str]) -> Iterator[Table]:
    """Yield the tables of a design's types, attributes and criteria. `questions` counts the exported ones by type."""
    spec, is_instructed = profile.question_spec, isinstance(profile.compare, Chat)  # rules follow no instructions
    yield Table(
        "Types of question",
        ("Type", "Answer", "Instructions to the writer", "Questions", "Chance"),
        [
            cells(
                kind.name,
                _answer(spec, kind),
                kind.instructions if kind.instructions and is_instructed else "Built in.",
                questions[kind.name],
                _chance(spec, kind),
            )
            for kind in spec.types
        ],
        "Chance is the accuracy of a solver that picks among the possible answers at random.",
        labels=3,
    )
    rows = [cells(name, spec.descriptions.get(name, "Built in.")) for name in spec.attributes]
    if spec.attributes != DEFAULT_SPEC.attributes or spec.descriptions:
        yield Table("Attributes that a question may compare", ("Attribute", "Description"), rows, labels=2)
    rubrics = {criterion.name: criterion.rubric for criterion in spec.criteria}
    rubric = BUILT_IN_RUBRIC if isinstance(profile.judge, Chat) else "Built in: a rule scores it."
    rows = [cells(name, rubrics.get(name) or rubric, minimum) for name, minimum in profile.thresholds]
    yield Table("Criteria", ("Criterion", "Rubric", "Minimum"), rows, "The judge scores each from 1 to 5.", labels=2)


def _answer(spec: QuestionSpec, kind: TypeSpec) -> str:
    return {
        "yes_no": "yes or no",
        "pick_track": f"One of {', '.join(spec.labels)}",
        "multiple_choice": f"The text of one of {NUMBER_WORDS[kind.options]} options",
        "ordering": f"All tracks in order, as in {', '.join(reversed(spec.labels))}",
        "sentence": "A sentence",
    }[kind.form]


def _chance(spec: QuestionSpec, kind: TypeSpec) -> str:
    choices = kind.options if kind.form == "multiple_choice" else len(spec.choices(kind.form))
    return f"{100 / choices:.1f}".removesuffix(".0") + "%" if choices else "none"

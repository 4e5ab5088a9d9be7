"""This module says which parts of a profile's design the rule-based writer and judge cannot follow."""

from collections.abc import Iterator

from mtqa.rules.scales import SCALES
from mtqa.schemas.profile import Profile, Rules
from mtqa.schemas.question_spec import BUILT_IN_TYPES, DEFAULT_SPEC

ADVICE = 'An LLM can do that: set extends = "verified" in the profile.'


def design_fault(profile: Profile) -> str | None:
    """Return why the profile's rules cannot make the benchmark that it designs, or None if they can."""
    faults = list(_writer_faults(profile)) if isinstance(profile.compare, Rules) else []
    if isinstance(profile.judge, Rules) and profile.criteria:
        faults.append(f"The rule judge cannot score the criterion {next(iter(profile.criteria))}.")
    return " ".join([*faults, ADVICE]) if faults else None


def design_warnings(profile: Profile) -> Iterator[str]:
    """Yield a sentence on each part of the design that the profile's rules leave out."""
    spec = profile.question_spec
    if isinstance(profile.compare, Rules):
        listed = profile.questions.attributes or profile.attributes
        if unmeasured := [name for name in listed if name not in SCALES]:
            yield f"The rules ask only about {', '.join(SCALES)}, and so not about {', '.join(unmeasured)}."
        for kind in (kind for kind in spec.types if kind.instructions):
            yield f"The rules write {kind.name} in their own words, and do not follow its instructions."
    if profile.criteria and any(isinstance(judge, Rules) for judge in profile.other_judges):
        yield f"The rule judge among other_judges does not score {', '.join(profile.criteria)}."


def _writer_faults(profile: Profile) -> Iterator[str]:
    spec = profile.question_spec
    if own := [name for name in spec.forms if name not in BUILT_IN_TYPES]:
        yield f"The rules cannot write the type {own[0]}. They write {', '.join(BUILT_IN_TYPES)}."
    if spec.language:
        yield f"The rules write English, and not {spec.language}."
    measured = SCALES.keys() & set(spec.attributes)
    if not measured:
        yield f"The rules can ask only about {', '.join(SCALES)}, and [questions] attributes lists none of them."
    for kind in (kind for kind in spec.types if kind.name == "multiple_choice"):
        if kind.options != BUILT_IN_TYPES[kind.name].options:
            yield f"The rules write four options, and not {kind.options}."
        if len(measured) == 1 and spec.tracks == DEFAULT_SPEC.tracks:
            yield "For multiple choice on two tracks, the rules need two measured attributes."

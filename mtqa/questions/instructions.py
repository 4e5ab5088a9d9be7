"""This module adds a profile's own design to the prompts of the writer and the judge.

The prompts themselves describe the paper's questions, and may hold a user's edits. So the design follows them as a
section of its own, from a Jinja template of which the workspace keeps a copy. The paper's design adds nothing.
"""

from functools import lru_cache

from mtqa.errors import InputError
from mtqa.schemas.profile import Chat, Profile, role
from mtqa.schemas.question_spec import DEFAULT_SPEC, NUMBER_WORDS, QuestionSpec


def design_prompts(profile: Profile, recipe: str) -> list[str]:
    """Return the names of the templates that the profile's LLM stages need beside their prompts."""
    stages = {role(stage) for stage, maker in profile.makers_of(recipe).items() if isinstance(maker, Chat)}
    return [f"{stage}_design" for stage in sorted(stages) if _is_designed(stage, profile.question_spec)]


def instructions(prompts: dict[str, str], stage: str, spec: QuestionSpec) -> str:
    """Return a stage's prompt, followed by whatever the spec changes for that stage."""
    if not _is_designed(stage, spec):
        return prompts[stage]
    return f"{prompts[stage]}\n\n{_render(f'{stage}_design', prompts[f'{stage}_design'], spec)}"


def _is_designed(stage: str, spec: QuestionSpec) -> bool:
    """Return whether the spec changes a stage's requests. Criteria change the judge's alone."""
    if stage == "judge" and spec.criteria != DEFAULT_SPEC.criteria:
        return True
    return stage in ("compare", "judge") and not spec.has_default_questions


@lru_cache(maxsize=16)
def _render(name: str, template: str, spec: QuestionSpec) -> str:
    from jinja2 import StrictUndefined, TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    values = {
        "types": spec.types,
        "has_default_types": spec.types == DEFAULT_SPEC.types,
        "attributes": () if spec.attributes == DEFAULT_SPEC.attributes else spec.attributes,
        "descriptions": spec.descriptions,
        "labels": spec.labels,
        "track_keys": spec.track_keys,
        "language": spec.language,
        "number": NUMBER_WORDS,
    }
    if name == "judge_design":  # Thresholds stay out, so that changing one costs nothing.
        values["rubrics"] = {own.name: own.rubric for own in spec.criteria if own.rubric}
    try:
        return environment.from_string(template).render(values).strip()
    except (TemplateError, TypeError, ValueError) as error:
        raise InputError(
            f"The workspace's prompts/{name}.md is not a usable Jinja template: {error}. "
            "Mend it, or delete the file to get the default."
        ) from error

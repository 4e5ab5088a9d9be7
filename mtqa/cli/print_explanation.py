"""Print the reports of `mtqa explain` and `mtqa diff`."""

import json
from collections import Counter
from textwrap import indent

from mtqa.cli.terminal import one_line, say
from mtqa.schemas.checks import Finding, rejects
from mtqa.schemas.excerpts import ItemAccount
from mtqa.schemas.explanation import Diff, Event, Explanation, PairAccount, QuestionAccount, Step, TrackAccount
from mtqa.schemas.mends import Mend
from mtqa.schemas.prices import dollars
from mtqa.schemas.question_spec import LABELS, lettered
from mtqa.schemas.questions import Question, Verdict
from mtqa.schemas.reviews import Rating, Ruling
from mtqa.schemas.summary import title as stage_title

FLIPS_SHOWN = 20
CAUSE_TEXTS = {
    "caption": "a caption changed",
    "track_qa": "single-track QA changed",
    "compare": "the questions changed",
    "judge": "the verdicts changed",
    "correct": "a caption's correction changed",
    "observe": "what the ears or labels say changed",
    "review": "what the listening judge says changed",
    "design": "the design of the questions changed",
    "criteria": "the profile's own criteria changed",
    "mend": "a person mended a question, or undid that",
    "keep": "--keep needs more or fewer",
    "filter": "the filter changed",
}


def print_explanation(found: Explanation | ItemAccount, is_brief: bool) -> None:
    if isinstance(found, ItemAccount):
        _print_item(found, is_brief)
    else:
        _print_pair_or_track(found, is_brief)


def _print_pair_or_track(found: Explanation, is_brief: bool) -> None:
    """Print the stages in order, so that the decision comes last and stays on the screen."""
    within = f" of {found.unit} {found.pair.pair_id}" if found.pair and found.kind == "question" else ""
    kind = found.unit if found.kind == "pair" else found.kind
    say(f"{kind.capitalize()} {found.id}{within}, in run {found.run_id}", "bold")
    prompts: set[str] = set()
    for title, account in zip(LABELS if found.pair else ["Track"], found.tracks, strict=False):
        _print_track(title, account, is_brief)
        for step in () if is_brief else account.steps:
            _print_step(step, prompts)
    if found.pair:
        for step in () if is_brief else found.pair.steps:
            _print_step(step, prompts)
        for question in found.pair.questions:
            _print_question(question, found.scales)
        _print_checks_not_run(found.pair.questions)
        for question in found.pair.dropped:
            _print_question(question, found.scales, is_dropped=True)
        for mend in found.pair.lapsed_mends:
            say(f"\nA mend has lapsed, because its question was written anew. {_describe_mend(mend)}")
        _print_decision(found, found.pair)
    else:
        say(f"\n{found.unit.capitalize()}s: {len(found.pairs)}", "bold")
        if found.keep and not found.pairs:
            say(f"  With --keep {found.keep}, a build captions and uses only the tracks that it needs.")
        for pair in found.pairs:
            say(f"  {pair.pair_id} with {one_line(pair.partner)}\n    {_describe_decision(pair.decision)}")
        say(f"\nCost: {dollars(found.cost_usd)}, without its {found.unit}s.")


def _print_item(found: ItemAccount, is_brief: bool) -> None:
    say(f"Item {found.id} of --recipe {found.recipe}, in run {found.run_id}: {found.kind}", "bold")
    say(f"  {one_line(found.text)}\n  Its labels follow from: {one_line(found.rule)}")
    prompts: set[str] = set()
    for step in () if is_brief else found.steps:
        _print_step(step, prompts)
    for clip in found.clips:
        say(f"\n{clip.label}  clip {clip.excerpt.clip_id}: {one_line(clip.verdict)}", "bold" * clip.is_right)
        say(f"   {one_line(clip.source)}")
        for step in () if is_brief else clip.steps:
            _print_step(step, prompts)
    _print_history(found.history)
    say(f"\nDecision: {_describe_decision(found.decision)}", "bold")
    say(f"Cost: {dollars(found.cost_usd)}.")


def _print_track(title: str, account: TrackAccount, is_brief: bool) -> None:
    track = account.track
    say(f"\n{title}: {one_line(track.name)} ({track.track_id})", "bold")
    say(f"  File: {one_line(str(track.path))}")
    if tags := [
        f"{name} {value}" for name in ("title", "artist", "genre", "licence", "url") if (value := getattr(track, name))
    ]:
        say(f"  Tags: {one_line('; '.join(tags))}")
    if account.measurement:
        say(f"  Measured: {'; '.join(f'{name} {value}' for name, value in account.measurement.spelt().items())}")
    for ear, found in account.ears.items():
        say(f"  {ear.capitalize()}: {one_line(found)}")
    for finding in account.findings:
        say(f"  The caption's {finding.measure} is {one_line(finding.describe())}", _finding_style(finding))
    if is_brief:
        return
    if account.caption:
        _print_quoted(
            "Caption (of part of the track)" if account.caption.is_partial else "Caption", account.caption.caption
        )
    if account.correction:
        _print_quoted("Corrected caption, which the writer and the judge got", account.correction.caption)
    for item in account.track_qa:
        say(f"  Q: {one_line(item.question)}\n  A: {one_line(item.answer)}")


def _print_step(step: Step, prompts: set[str]) -> None:
    """Print one stage's calls. `prompts` collects the prompts already printed, so that each appears once."""
    title = ", ".join(filter(None, (stage_title(step.stage), step.about)))
    say(f"\n  {title}: {step.maker or 'failed'}{'' if step.calls else '. No call.'}", "bold")
    if step.problem:
        say(f"  Failed: {one_line(step.problem)}")
    if step.template:
        say(f"  Parameters: {json.dumps(step.template.parameters)}")
        if step.template.instructions in prompts:
            say("  Prompt: as above")
        else:
            _print_quoted("Prompt", step.template.instructions)
        prompts.add(step.template.instructions)
    for call in step.calls:
        status = "used" if call.is_used else ": ".join(filter(None, (call.status, call.reason)))
        say(
            f"  Call {call.call_id}, in run {call.run_id}, {call.called_at:%Y-%m-%d %H:%M} UTC; {call.input_tokens:,} "
            f"tokens in, {call.output_tokens:,} out, {dollars(call.cost_usd)}; {one_line(status)}"
        )
        for role, content in call.sent():
            _print_quoted(f"Sent as {role}", content)
        _print_quoted("Raw reply", call.response)


def _print_quoted(title: str, text: str) -> None:
    say(f"  {title}:\n{indent(text, '    | ', lambda _: True)}")


def _print_question(account: QuestionAccount, scales: tuple[str, ...], is_dropped: bool = False) -> None:
    question, title = account.question, "Dropped question" if is_dropped else "Question"
    say(f"\n{title} {question.item_id}: {question.type}, on {', '.join(question.attributes)}", "bold")
    _print_wording(question)
    _print_verdicts(account, scales)
    if not is_dropped:
        say(f"  Evidence: {account.evidence}")
    for finding in account.findings:
        say(f"  Claim {one_line(finding.describe())}", _finding_style(finding))
    for flag in account.flags:
        say(f"  Flag {flag.rule}: {one_line(flag.reason)}", "red" if rejects(flag.rule) else "")
    _print_ratings(account, scales)
    for mend in account.mends:
        say(f"  Mend: {_describe_mend(mend)}", "bold")
    if account.is_waiting:
        say("  The last mend waits, and is not in this run. `mtqa export` or the next build applies it.", "yellow")
        if account.latest:
            _print_wording(account.latest, "    ")
    if account.written:
        say(f"  As it was written, with the id {account.as_written.item_id}:")
        _print_wording(account.as_written, "    ")
        _print_verdicts(account.written, scales, "    ")
        _print_ratings(account.written, scales, "    ")


def _print_checks_not_run(accounts: list[QuestionAccount]) -> None:
    """Print each check that did not run once, with the types of question concerned unless it is all of them."""
    if sentences := dict.fromkeys(sentence for account in accounts for sentence in account.not_run):
        say("\nChecks that did not run", "bold")
    for sentence in sentences:
        kinds = [account.question.type for account in accounts if sentence in account.not_run]
        which = f"{', '.join(kinds)}: " if len(kinds) < len(accounts) else ""
        say(f"  {which}{one_line(sentence)}")


def _print_wording(question: Question, margin: str = "  ") -> None:
    say(f"{margin}Q: {one_line(question.question)}")
    for shown, option in zip(lettered(question.options or ()), question.options or (), strict=True):
        say(f"{margin} {'*' if option == question.answer else ' '} {one_line(shown)}")
    say(f"{margin}A: {one_line(question.answer)}")
    if question.reasoning or not question.mended_from:
        say(f"{margin}Reasoning: {one_line(question.reasoning)}")


def _print_verdicts(account: QuestionAccount, scales: tuple[str, ...], margin: str = "  ") -> None:
    if verdict := account.verdict:
        scores = (f"{s.replace('_', ' ')} {verdict.score(s)}{' (too low)' * (s in account.missed)}" for s in scales)
        say(f"{margin}Judge: {', '.join(scores)}", "red" if account.missed else "")
        say(f"{margin}Rationale: {one_line(verdict.rationale)}")
    else:
        say(f"{margin}Judge: no verdict{', because a person changed the question' * bool(account.written)}")
    for stage, second in account.other_verdicts.items():
        say(f"{margin}{stage_title(stage).removeprefix('4 ')}: {_scores(second, scales)}. {one_line(second.rationale)}")


def _print_ratings(account: QuestionAccount, scales: tuple[str, ...], margin: str = "  ") -> None:
    for rating in account.ratings:
        note = f"; {one_line(rating.note)}" if rating.note else ""
        say(f"{margin}Rated by {rating.rater}: {_scores(rating, scales)}{note}")
    for draft in account.drafts:
        say(f"{margin}{one_line(draft.describe())}")


def _describe_mend(mend: Mend) -> str:
    note = f": {one_line(mend.note)}" if mend.note else "."
    return f"{mend.made_at:%Y-%m-%d %H:%M} UTC, {mend.person} {mend.describe()}{note}"


def _scores(given: Verdict | Rating, scales: tuple[str, ...]) -> str:
    return ", ".join(str(given.score(scale) or "none") for scale in scales)


def _finding_style(finding: Finding) -> str:
    return {"contradicted": "red", "doubted": "yellow"}.get(finding.status, "")


def _print_history(history: list[Event]) -> None:
    if len(history) > 1:
        say("\nHistory", "bold")
        for event in history:
            who = f"run {event.run_id}, a {event.by}" if event.run_id else f"override by {event.by}"
            what = ": ".join(filter(None, (event.outcome or "taken back", one_line(event.reason))))
            say(f"  {event.at:%Y-%m-%d %H:%M} UTC, {who}. {what.capitalize()[0]}{what[1:]}")


def _print_decision(found: Explanation, pair: PairAccount) -> None:
    _print_history(pair.history)
    say(f"\nDecision: {_describe_decision(pair.decision)}", "bold")
    if decision := pair.decision:
        if decision.overridden_by:
            say(f"The filter's decision: {decision.filter_outcome}, because {one_line(decision.filter_reason)}")
        say(f"Rule: {decision.filter_rule}, of the policy {found.policy} at {found.thresholds.describe()}.")
    if pair.has_lapsed_override:
        say(f"An override kept this {found.unit}, but it has lapsed because the questions have changed.")
    unit = found.unit
    shares = f": {dollars(pair.cost_usd)} for the {unit}, and the rest for its tracks, which other {unit}s share"
    say(f"Cost: {dollars(found.cost_usd)}{shares * (found.cost_usd != pair.cost_usd)}.")


def _describe_decision(decision: Ruling | None) -> str:
    return one_line(decision.describe()) if decision else "none, since this run did not reach the filter"


def print_diff(diff: Diff, show_all: bool) -> None:
    say(f"From run {diff.before} to run {diff.after}", "bold")
    for change in diff.changes:
        say(f"  {change.setting}: {one_line(change.before)} → {one_line(change.after)}")
    say(f"Kept by the filter: {diff.kept_before:,} → {diff.kept_after:,}.")
    units = f"{diff.unit.capitalize()}s"
    say(f"{units} unchanged: {diff.unchanged:,}. Added: {len(diff.added):,}. Removed: {len(diff.removed):,}.")
    if diff.regrouped_by:
        say(f"Changed settings that add or remove {diff.unit}s: {', '.join(diff.regrouped_by)}.")
    transitions = Counter(f"{flip.before.outcome} → {flip.after.outcome}" for flip in diff.flips)
    listed = ", ".join(f"{transition} {count:,}" for transition, count in transitions.most_common())
    say(f"Decisions that flipped: {len(diff.flips):,}{f' ({listed})' if listed else ''}.", "bold")
    for flip in diff.flips if show_all else diff.flips[:FLIPS_SHOWN]:
        say(f"\n{flip.pair_id}  {flip.before.outcome} → {flip.after.outcome}: {CAUSE_TEXTS[flip.cause]}", "bold")
        say(f"  {one_line(' | '.join([flip.track_a, flip.track_b, *flip.more_tracks]))}")
        say(f"  Before: {one_line(flip.before.reason)}\n  After:  {one_line(flip.after.reason)}")
        if flip.override:
            say(f"  It stays {flip.override} because of an override.")
    if not show_all and len(diff.flips) > FLIPS_SHOWN:
        say(f"\nAnd {len(diff.flips) - FLIPS_SHOWN:,} more. --all lists them.")

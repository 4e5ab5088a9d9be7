"""Print a build's summary, a dry run's estimate and a workspace's status."""

from collections import Counter

from mtqa.cli.print_alignment import print_headline
from mtqa.cli.terminal import one_line, print_table, say
from mtqa.schemas.prices import dollars
from mtqa.schemas.profile import STAGES, Thresholds, role
from mtqa.schemas.quality import Quality
from mtqa.schemas.question_spec import LABELS, OPTION_LETTERS
from mtqa.schemas.recipe import MAIN_RECIPE, recipe_flag
from mtqa.schemas.relations import relation_of
from mtqa.schemas.summary import TITLES, Estimate, Example, Spending, Status, Summary, runs_table, title, unit_of
from mtqa.schemas.tables import Table, cells

PROBLEMS_SHOWN = 10
RUNS_SHOWN = 20
STATE_TEXTS = {
    "finished": "finished",
    "refused": "was refused for bad input",
    "empty": "kept nothing, so it did not replace the dataset",
    "capped": "reached its budget",
    "waiting": "judged a sample, and waits for the judge to agree with people: see mtqa audit and mtqa align",
}


def print_summary(summary: Summary) -> None:
    say()
    print_outcome(summary)
    cached = sum(stage.cached for stage in summary.stages if summary.items or role(stage.stage) in STAGES)
    cost = f" Cost: {dollars(summary.cost_usd)}." if summary.calls else ""
    say(f"Model calls: {summary.calls}. Results taken from the cache: {cached}.{cost}")
    print_headline(summary)
    if summary.unknown_licences:
        say(f"Tracks whose licence is unknown or in doubt: {summary.unknown_licences}. attribution.csv flags them.")
    if summary.tracks_left:
        say(f"Tracks that left the dataset: {summary.tracks_left}. What was made for them stays in the cache.")
    elif summary.pairs_left:
        units = f"{unit_of(summary.group_size).capitalize()}s"
        say(f"{units} that left the dataset: {summary.pairs_left}. What was made for them stays in the cache.")
    _print_problems(summary)
    if summary.items and summary.items.example:
        say(f"\nExample: item {summary.items.example[0]}", "bold")
        say(f"  {one_line(summary.items.example[1])}")
    if summary.example:
        _print_example(summary.example, unit_of(summary.group_size))
    if summary.quality and summary.kept:
        _print_evidence(summary.quality)
    if summary.state == "empty":
        say(f"\nThis build {STATE_TEXTS['empty']}. Its replies are stored for the next build.", "bold")
    else:
        say(f"\n{'Trial' if summary.is_trial else 'Dataset'}: {summary.dataset}")


def _print_example(example: Example, unit: str) -> None:
    say(f"\nExample: {unit} {example.pair_id}", "bold")
    for label, name in zip(LABELS, [example.track_a, example.track_b, *example.more_tracks], strict=False):
        say(f"  {label}: {one_line(name)}")
    for question in example.questions:
        say(f"  Q: {one_line(question.question)}")
        options = {
            text: f"({letter}) {text}" for letter, text in zip(OPTION_LETTERS, question.options or (), strict=False)
        }
        for option in options.values():
            say(f"     {one_line(option)}")
        say(f"  A: {one_line(options.get(question.answer, question.answer))}")


def _print_evidence(quality: Quality) -> None:
    print_table(quality.evidence_table())
    say(f"{one_line(quality.headline())} `mtqa check` has the details.")
    if quality.evidence[0].doubted:
        say("`mtqa audit` lists the doubted questions first, for you to listen to.")


def print_status(status: Status) -> None:
    say(f"Workspace: {status.workspace}")
    if status.settings:
        say(status.settings.describe(unit_of(status.group_size)))
    if status.building:
        spent = dollars(status.building.cost_usd)
        what = "A build" if status.building.recipe == MAIN_RECIPE else f"A run of `{status.building.recipe}`"
        say(f"\n{what} is running (process {status.building.pid}). Its cost so far: {spent}.", "bold")
        for stage in status.building.stages:
            say(f"  {title(stage.stage):<20} {stage.done}/{stage.total}")
        if status.building.waiting:
            say(f"  {status.building.waiting}")
    if status.current:
        say(f"\nDataset, from run {status.current.run_id}: {status.current.dataset}", "bold")
        _print_run(status.current)
        if status.is_export_behind and not status.building:
            say("The dataset's folder is older than the latest ratings, overrides or mends. `mtqa export` updates it.")
    elif not status.others:
        say("\nNo build has finished here yet.")
    for run in filter(None, [None if status.building else status.latest, *status.others]):
        ending = STATE_TEXTS.get(run.state, "stopped early; run the same command to resume")
        what = ("Trial" if run.is_trial else "Build") + recipe_flag(run.settings.recipe).replace(" --", " of the ")
        say(f"\n{what} (run {run.run_id}) {ending}{f': {run.dataset}' if run.items and run.dataset else '.'}", "bold")
        _print_run(run)
    if status.batches and not status.building:
        say("\nBatches at the server, which the next build picks up", "bold")
        for batch in status.batches:
            say(
                f"  {batch.batch_id or 'Not confirmed'}: {TITLES[batch.stage]}, {batch.requests:,} requests, "
                f"submitted {batch.submitted_at:%Y-%m-%d %H:%M} UTC"
            )
    if status.unstored_calls:
        say(f"\nCalls that did not fit on the disk: {status.unstored_calls:,}. The next build stores and counts them.")
    if status.runs:
        _print_runs(status)
    if status.usage:
        _print_usage(status)


def print_estimate(summary: Summary, estimate: Estimate) -> None:
    size = "" if summary.items else f" of {summary.pairs:,} {summary.unit}"
    say(f"\nA build{size} from {summary.tracks:,} tracks would have this left to do", "bold")
    _print_work_left(estimate)
    for line in filter(None, [estimate.pass_rate, summary.shortfall]):
        say(line)
    if estimate.cost_usd and summary.settings.budget is not None and summary.settings.budget < estimate.cost_usd:
        say(f"The budget of {dollars(summary.settings.budget)} would stop the build early.")
    if any(s.calls and not s.based_on for s in estimate.stages):
        say("After a trial with --limit 10, a dry run uses that trial's counts.")
    _print_problems(summary)


def print_spending(spent: Spending) -> None:
    """Print the cost, or the estimate, and the problems of a check, an evaluation or a scoring run."""
    if spent.estimate:
        say("\nThis was a dry run. A real one would have this left to do", "bold")
        _print_work_left(spent.estimate)
    elif spent.calls:
        say(f"\nModel calls: {spent.calls:,}. Cost: {dollars(spent.cost_usd)}.")
    _print_problems(spent, is_in_status=False)


def _print_work_left(estimate: Estimate) -> None:
    if not estimate.stages:
        say("It would make no paid call.", "bold")
        return
    print_table(estimate.table(is_narrow=True))
    if not estimate.calls:
        say("It would make no paid call.", "bold")
    elif estimate.cost_usd is None:
        makers = ", ".join(dict.fromkeys(s.maker for s in estimate.stages if s.cost_usd is None))
        say(f"Expected: {estimate.calls:,} paid calls. Their cost is unknown.", "bold")
        say(f"No price is known for {makers}. Give one in a profile's [prices] section.")
    else:
        say(f"Expected: {estimate.calls:,} paid calls, about {dollars(estimate.cost_usd)}.", "bold")
        say(f"Prices: {estimate.prices}.")
    if any(s.calls and not s.based_on for s in estimate.stages):
        say("Some token counts are assumed. They leave out reasoning tokens, which can multiply the cost.")
    elif estimate.calls:
        say(f"Tokens are estimated from {sum(s.based_on for s in estimate.stages):,} earlier calls in this workspace.")
    if failed := sum(s.failed for s in estimate.stages):
        say(f"Items that are out of attempts and not counted: {failed:,}. --retry-failed asks for them again.")


def _print_runs(status: Status) -> None:
    notes = []
    if len(status.runs) > RUNS_SHOWN:
        notes.append(f"These are the last {RUNS_SHOWN} runs; `mtqa status --json` lists all.")
    if status.current and status.current.overrides:
        notes.append("Kept is the filter's own count, without overrides.")
    print_table(runs_table(status.runs[-RUNS_SHOWN:], " ".join(notes), unit_of(status.group_size)))


def _print_usage(status: Status) -> None:
    rows = [
        cells(
            f"{u.model} at {u.provider}",
            *(u.calls, u.input_tokens, u.cached_tokens, u.output_tokens, u.reasoning_tokens, dollars(u.cost_usd)),
        )
        for u in status.usage
    ]
    headings = ("Model", "Calls", "Input", "cached", "Output", "reasoning", "Cost")
    print_table(Table(f"Spent over all runs: {dollars(status.cost_usd)}", headings, rows))
    if batched := sum(u.batch_calls for u in status.usage):
        say(f"Calls in batches, at half price: {batched:,}.")
    if lost := sum(u.lost_calls for u in status.usage):
        say(f"Failed calls that may have been billed, and are not counted: {lost:,}.")
    if written := sum(u.cache_write_tokens for u in status.usage):
        say(f"Input tokens that were billed as cache writes: {written:,}.")
    if status.cost_usd is None:
        unknown, known = sum(u.unknown_calls for u in status.usage), sum(u.known_usd for u in status.usage)
        say(f"Calls whose cost is unknown: {unknown:,}. The others cost {dollars(known)}.")
        say("A cost is unknown where the profile's [prices] lacks the model, or the server did not count all tokens.")


def _print_run(summary: Summary) -> None:
    print_table(summary.table())
    if summary.state in ("finished", "empty"):
        print_outcome(summary)
    print_headline(summary)
    if summary.items and summary.items.is_export_behind:
        export = f"mtqa export{recipe_flag(summary.settings.recipe)}"
        say(f"Its folder is older than the latest drops or grades. Run `{export}` to update it.")
    for warning in summary.warnings:
        say(f"Warning: {warning}")
    _print_problems(summary)


def print_outcome(summary: Summary) -> None:
    """Print how many pairs, questions or queries a run kept, and why it did not keep the others."""
    kept, items = f"Kept {summary.kept} of {summary.made} {summary.unit}", summary.items
    unit = unit_of(summary.group_size)
    source = f"files, on {items.clips} clips" if items else f"tracks: {summary.questions} questions"
    say(f"{kept} from {summary.tracks} {source}. Rejected {summary.rejected}, failed {summary.failed}.", "bold")
    if items and items.kinds:
        kinds = Counter[str]()
        for kind, count in items.kinds.items():
            kinds[relation_of(kind)] += count
        say(f"Of each kind: {', '.join(f'{kind} {count}' for kind, count in kinds.items())}.")
    if summary.rules:
        reasons = ", ".join(f"{rule.replace('_', ' ')} {count}" for rule, count in summary.rules.items())
        say(f"Not kept: {reasons}.")
    if summary.shortfall:
        say(summary.shortfall, "bold")
    if summary.thresholds != Thresholds():
        say(f"The thresholds are {summary.thresholds.describe()} instead of the paper's 5/5/5.")
    if summary.overrides:
        say(f"{summary.unit.capitalize()} that an override decided: {summary.overrides}.")
    if summary.lapsed_overrides:
        say(f"Overrides that have lapsed because the kept {unit}'s questions changed: {summary.lapsed_overrides}.")
    for line in summary.mends.lines():
        say(line)
    if summary.state == "empty" and not items:
        say(f"`mtqa audit --run {summary.run_id}` gives each {unit}'s reason.")
    elif not summary.kept and not summary.failed and not items and not summary.shortfall:
        say(f"Each {unit}'s reason is in pairs.jsonl. More tracks, or a larger --pairs-per-track, give more {unit}s.")


def _print_problems(summary: Summary | Spending, is_in_status: bool = True) -> None:
    if not summary.problems:
        return
    say(f"Problems: {len(summary.problems)}")
    for problem in summary.problems[:PROBLEMS_SHOWN]:
        where = "" if problem.stage in ("scan", "measure") else f"{title(problem.stage)}, "
        say(f"  {where}{one_line(problem.subject)}: {one_line(problem.message)}")
    if (more := len(summary.problems) - PROBLEMS_SHOWN) > 0:
        say(f"  and {more} more; {'`mtqa status --json`' if is_in_status else '--json'} lists them all")

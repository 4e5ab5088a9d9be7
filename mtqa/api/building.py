"""These functions build a benchmark, report on a workspace and export its dataset."""

from collections.abc import Callable, Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal

from mtqa.api.arguments import Headings, Location, as_headings, as_paths, validate_options
from mtqa.errors import InputError
from mtqa.schemas.options import NONE, BuildOptions
from mtqa.schemas.paths import absolute
from mtqa.schemas.recipe import MAIN_RECIPE, checked_recipe, recipe_named
from mtqa.schemas.summary import Status, Summary
from mtqa.schemas.tracks import Preview
from mtqa.store.workspace import Workspace


def build(
    libraries: Location | Iterable[Location] = (),
    *,
    workspace: Location = "data",
    profile: Location | None = None,
    model: str | None = None,
    pairs_per_track: int | None = None,
    seed: int | None = None,
    concurrency: int | None = None,
    limit: int | None = None,
    retry_failed: bool = False,
    quiet: bool = False,
    dry_run: bool = False,
    budget: float | None = None,
    batch: bool | None = None,
    dask: str | None = None,
    audio_dir: Location | Iterable[Location] | None = None,
    pairs: Location | None = None,
    splits: str | None = None,
    take_new_tags: bool = False,
    recipe: str = MAIN_RECIPE,
    allow_missing: bool = False,
    keep: int | Literal["none"] | None = None,
    column: Headings | None = None,
    encoding: str | None = None,
) -> Summary:
    """Build, resume or extend a benchmark, and write its dataset into the workspace.

    The workspace remembers the libraries, `profile`, `model`, `pairs_per_track`, `seed`, `concurrency`, `audio_dir`,
    `column`, `encoding`, `pairs`, `splits`, `keep` and `take_new_tags`, so `build()` alone resumes. Cached calls are
    not paid for again.

    Args:
        libraries: Every source of tracks: folders, manifests, playlists, "hf://datasets/…" or "module:function".
        profile: "offline" (the first default), "paper", "verified" or a TOML file. It chooses the models and the
            filter.
        model: A model to use in all of the profile's text LLM stages.
        limit: Run a trial on this many files. It fills the cache, and leaves the dataset as it is.
        retry_failed: Try items that have used up their attempts again, which pays for them again.
        quiet: Print no progress.
        dry_run: Call no model, and put the expected calls and cost in the result's `estimate`.
        budget: The most that this run may spend, in US dollars.
        batch: Use OpenAI's Batch API, which costs half and may take a day for each stage.
        dask: The address of a Dask scheduler, whose cluster measures and captions the tracks.
        audio_dir: Where to look for audio that is not beside the file that lists it.
        pairs: A pairs.jsonl or multi_qa.json whose pairs to use. "none" lets mtqa choose them again.
        splits: The shares of splits that have no track in common, such as "train=0.8,test=0.2", or "none".
        take_new_tags: Use the files, tags and measurements that an older mtqa missed or read otherwise.
        recipe: The kind of benchmark: "comparative", "relations" or "retrieval".
        allow_missing: Continue even if many of the last build's tracks are gone.
        keep: Build in rounds until exactly this many pairs are kept. If that cannot be done, the result's `shortfall`
            says why. "none" or 0 keeps all that pass.
        column: The headings of a manifest's fields, as {"path": "mp3_file"} or "path=mp3_file". "none" forgets them.
        encoding: The encoding of tables, playlists and tags that are not Unicode. "none" lets mtqa guess it again.

    Returns:
        The run's counts, problems and cost, and the dataset's folder.

    Raises:
        InputError: An argument, a file or the set-up is wrong.
        StoppedError: The run ended early. It is a BudgetError if the budget ran out, and an AlignmentError if the build
            waits for people's ratings.
    """
    given = locals() | {"libraries": as_paths(libraries), "profile": None if profile is None else str(profile)}
    given["audio_dir"] = None if audio_dir is None else as_paths(audio_dir)
    given["column"] = None if column is None else as_headings(column)
    options = validate_options(BuildOptions, {name: given[name] for name in BuildOptions.model_fields})

    from mtqa.session.build import open_build

    with open_build(options, recipe) as opened:
        from mtqa.session.prefect_server import run_flow

        steps: Callable[..., Summary] = resolve_name(recipe_named(recipe).steps)
        return run_flow(f"mtqa-{recipe}", options, steps, opened)


def demo(workspace: Location = "data/demo", *, quiet: bool = False, recipe: str = MAIN_RECIPE) -> Summary:
    """Synthesise a small library in the workspace, build from it offline, and return the build's summary.

    It needs no key, download or GPU. It refuses a workspace that holds a dataset of other music.
    """
    write_demo, place = recipe_named(recipe).write_demo, Workspace.at(workspace)
    library = place.root / "library"
    found = status(workspace) if place.database.exists() else Status(workspace="")
    built = filter(None, [found.settings, *(summary.settings for summary in found.others)])
    if any(Path(name).parent.name != library.name for settings in built for name in settings.libraries):
        raise InputError(
            f"{place.root} holds a dataset of other music, which the demo would replace. Choose another --workspace."
        )
    with place.locked():
        manifests = write_demo(library)
    return build(manifests, workspace=workspace, profile="offline", quiet=quiet, recipe=recipe)


def status(workspace: Location = "data") -> Status:
    """Return a workspace's dataset, runs, problems and spending. This also works while a build is running."""
    from mtqa.audit.summary import read_status

    return read_status(Workspace.at(workspace))


def export_dataset(
    out: Location | None = None,
    *,
    workspace: Location = "data",
    format: str = "hf",
    audio: bool = True,
    recipe: str = MAIN_RECIPE,
    only: str | None = None,
    licence: str | None = None,
    reasoning: bool = False,
    track_qa: bool = False,
    quiet: bool = False,
) -> Path:
    """Write the current dataset, with the latest overrides, mends and ratings, and return its folder.

    Args:
        out: A folder that is new, empty or an earlier export. Only the files that an earlier export wrote are replaced.
            The default is the dataset's folder in the workspace.
        format: "hf" for an audiofolder of Hugging Face datasets, "parquet" for the hub, "official" for the paper's
            runner, "inspect" for Inspect, "lmms-eval" for lmms-eval, or "chat" for fine-tuning.
        audio: Whether to include the audio. Leave it out if you may not share it.
        only: Write only the questions with this evidence, such as "confirmed". It needs `out`.
        licence: The licence of the questions and the other texts, such as "CC BY 4.0", for the card.
        reasoning: In the format "chat", put the reasoning before each answer.
        track_qa: In the format "chat", add the single-track questions.
        quiet: Print no progress and no warnings. The card has the warnings too.
    """
    from mtqa.commands.export import export_current
    from mtqa.export.dataset import Choices

    place = Workspace.at(workspace)
    folder = absolute(place.export_folder(False, checked_recipe(recipe)) if out is None else out)
    export_current(place, folder, format, audio, recipe, only, Choices(licence, reasoning, track_qa), quiet)
    return folder


def preview(
    libraries: Location | Iterable[Location],
    *,
    workspace: Location = "data",
    audio_dir: Location | Iterable[Location] = (),
    quiet: bool = False,
    column: Headings = (),
    encoding: str | None = None,
) -> Preview:
    """Return the tracks that a build would read from the libraries, and the rows that it would skip.

    It decodes no audio, and reads no tags. From the Hugging Face hub, it fetches at most the first shard. `libraries`,
    `audio_dir`, `column` and `encoding` are as in `build`.
    """
    from mtqa.engine.progress import Progress
    from mtqa.libraries import absolute_name, read_libraries
    from mtqa.libraries.chosen_columns import ChosenColumns
    from mtqa.libraries.source import Context
    from mtqa.text_files import codec_named

    place, say = Workspace.at(workspace), Progress(quiet).say
    codec = None if encoding in (None, NONE) else codec_named(str(encoding))
    columns = ChosenColumns(text for text in as_headings(column) if text != NONE)
    context = Context(tuple(map(absolute, as_paths(audio_dir))), place.fetched, 1, say, codec, columns)
    entries, skipped = read_libraries(map(absolute_name, as_paths(libraries)), place.outputs, context)
    return Preview(entries=entries, skipped=skipped)

"""A user makes every kind of call in one workspace. The release did this once, and the pins do it again."""

import csv
import hashlib
import json

import mtqa
from tests.pins.common import RELEASED, read_json, sql, write_manifest, write_saws

PERIODS = ((40, 31), (50, 37), (23, 43), (29, 47), (53, 19), (59, 17))
GENRES = ("Électro", "rock", "rock", "jazz", "", "folk")
REPAIRED_GENRE = "jazz"
SERVED = "".join(
    f'[{stage}]\nprovider = "pinned"\n' for stage in ("track_qa", "compare", "judge", "query", "relevance")
)
OWN_CLASS = """class Mine:
    max_seconds = 5

    def predict_multi(self, audio1_path, audio2_path, question, qa_type):
        return {"yes_no": "yes", "short_answer": "Track B"}.get(qa_type, "They differ.")

    def predict_clips(self, paths, question, qa_type):
        return "B" if len(paths) > 2 else "no"

    def caption(self, audio_path):
        return "A buzzing tone."
"""
FILES = {
    "paper.toml": f"""extends = "paper"
{SERVED}
[caption]
maker = "openai"
model = "gpt-audio-1.5"
provider = "pinned"
max_seconds = 7.5
[[other_judges]]
maker = "openai"
model = "gpt-5.1"
provider = "pinned"
parameters = {{ reasoning_effort = "low" }}
[relations]
seconds = 3
items = 2
[retrieval]
seconds = 3
queries = 2
candidates = 3
""",
    "local.toml": f'extends = "paper"\n{SERVED}[caption]\nmodel = "./checkpoint"\n',
    "text.toml": 'model = "gpt-6.1-terra"\nprovider = "pinned"\n',
    "audio.toml": 'model = "gpt-audio-1.5"\nprovider = "pinned"\n',
    "flamingo.toml": 'maker = "flamingo"\nmodel = "./checkpoint"\n',
    "qwen.toml": 'maker = "qwen2-audio"\nmodel = "./checkpoint"\n',
    "revised.toml": 'maker = "class"\nmodel = "./pinned_model.py:Mine"\nrevision = "1"\n',
    "pinned_model.py": OWN_CLASS,
    # This checkpoint cannot be loaded, so a local model's answer comes from the cache or not at all.
    "checkpoint/config.json": "{}",
    "checkpoint/model.safetensors": "no weights",
    "qa.csv": "audio1,audio2,type,question,answer\n"
    "saw0,saw5,yes_no,Is Track A higher than Track B?,yes\n"
    "saw0,saw5,short_answer,Which track is longer?,saw5\n"
    "saw0,saw5,sentence,How do they differ in pitch?,Track A starts higher than Track B.\n",
}
# What these steps send depends on no measurement, so a new workspace sends the same on every processor.
EXACT_STEPS = ("build", "review", "judge_test", "blind_test", "sentence_judge", "controls", "comparator")
OWN_STEPS = ("own_class", "own_class_with_revision", "own_class_captions")
STEPS = (*EXACT_STEPS, *OWN_STEPS, "retrieval", "relations", "relations_evaluation")
LOCAL_STEPS = ("flamingo_build", "flamingo_captions", "qwen", "qwen_captions")
EXPORTS = ("dataset", "dataset-relations", "dataset-retrieval")


class User:
    """Each name in `STEPS` and `LOCAL_STEPS` is a method that runs one command."""

    def __init__(self, home):
        self.home, self.workspace = home, home / "workspace"
        # A workspace keeps its own copies of the prompts, so later releases may change the defaults.
        prompts = {f"workspace/prompts/{name}": text for name, text in read_json(RELEASED / "prompts.json").items()}
        for name, text in (FILES | prompts).items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(text.encode())
        (home / "audio").mkdir()
        rows = []
        for n, (periods, genre) in enumerate(zip(PERIODS, GENRES, strict=True)):
            file = write_saws(home / "audio" / f"saw{n}.wav", periods, 56_000 + 1_600 * n)
            half = (35 + n) / 10
            file.with_suffix(".lab").write_text(f"0\t{half}\tverse\n{half}\t{2 * half}\tchorus\n")
            rows.append({"path": f"audio/{file.name}", "genre": genre, "artist": f"Artist {n}", "licence": "CC0"})
        self.library = write_manifest(home / "library.csv", rows)

    def sql(self, query, *parameters):
        return sql(self.workspace, query, *parameters)

    def build(self, profile="paper.toml", **options):
        return mtqa.build(self.library, profile=self.home / profile, workspace=self.workspace, quiet=True, **options)

    def review(self):
        """Rate one question, and drop one pair that the filter kept."""
        mtqa.export_ratings(sheet := self.home / "sheet.csv", workspace=self.workspace)
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            row = min(csv.DictReader(file), key=lambda row: row["item_id"])
        scores = {"correctness": 4, "comparative_validity": 3, "reasoning_quality": 2, "difficulty": 1}
        write_manifest(sheet, [row | scores | {"rater": "Zoë", "note": "Hard to hear."}])
        mtqa.import_ratings(sheet, workspace=self.workspace)
        [[pair_id]] = self.sql("SELECT min(pair_id) FROM benchmark")
        mtqa.override(pair_id, "drop", by="Zoë", note="Too alike.", workspace=self.workspace)

    def judge_test(self):
        return mtqa.check(judge=True, sample=2, workspace=self.workspace, quiet=True)

    def blind_test(self):
        return mtqa.check(blind=str(self.home / "text.toml"), sample=2, workspace=self.workspace, quiet=True)

    def sentence_judge(self):
        return self._evaluate("audio.toml", sample=2, judge=self.home / "text.toml")

    def controls(self):
        return self._evaluate_file("audio.toml", controls=True, max_seconds=7.5)

    def comparator(self):
        return self._evaluate_file("audio.toml", comparator=self.home / "text.toml", controls=True)

    def own_class(self):
        return self._evaluate("pinned_model.py:Mine", sample=1, controls=True)

    def own_class_with_revision(self):
        return self._evaluate_file("revised.toml")

    def own_class_captions(self):
        return self._evaluate_file("pinned_model.py:Mine", comparator=self.home / "text.toml")

    def retrieval(self):
        return self.build(recipe="retrieval")

    def relations(self):
        return self.build(recipe="relations")

    def relations_evaluation(self):
        models = [self.home / "audio.toml", self.home / "pinned_model.py:Mine"]
        return mtqa.evaluate(model=models, recipe="relations", workspace=self.workspace, quiet=True)

    def flamingo_build(self):
        return self.build("local.toml", limit=6)

    def flamingo_captions(self):
        return self._evaluate_file("flamingo.toml", comparator=self.home / "text.toml")

    def qwen(self):
        return self._evaluate_file("qwen.toml", controls=True)

    def qwen_captions(self):
        return self._evaluate_file("qwen.toml", comparator=self.home / "text.toml")

    def exported(self):
        """Return the lines of each exported file of items, by its path in the workspace."""
        found = {}
        for file in sorted(file for name in EXPORTS for file in (self.workspace / name).rglob("*")):
            if file.suffix in (".jsonl", ".trec"):
                lines = file.read_text(encoding="utf-8").replace(str(self.home), "{home}").splitlines()
                name = file.relative_to(self.workspace).as_posix()
                found[name] = list(map(json.loads, lines)) if file.suffix == ".jsonl" else lines
        return found

    def paid_for(self, step, server):
        """Run a step, and return the keys of its new calls and the hashes of the requests that the server got."""
        first_call, first_request = self._last_call() + 1, len(server.calls)
        getattr(self, step)()
        keys = self.sql(
            "SELECT concat_ws(' | ', stage, subject, key[:16], status) FROM calls WHERE call_id >= ? ORDER BY 1",
            first_call,
        )
        requests = sorted(f"{call.stage} | {request_hash(call.body)}" for call in server.calls[first_request:])
        return {"keys": [key for [key] in keys], "requests": requests}

    def keys_used_last(self):
        """Return the keys of the calls that the last run used, whether it made them or found them."""
        keys = self.sql(
            "SELECT DISTINCT calls.key[:16] FROM run_artifacts JOIN calls USING (call_id) "
            "WHERE run_artifacts.run_id = (SELECT max(run_id) FROM runs) ORDER BY 1"
        )
        return [key for [key] in keys]

    def computed_keys(self):
        return self.sql(
            "SELECT stage, subject, key FROM results WHERE stage = 'measure' OR stage LIKE 'likeness%' ORDER BY ALL"
        )

    def report_keys(self):
        return self.sql(
            "SELECT DISTINCT stage, subject, key FROM run_artifacts "
            "WHERE stage IN ('judge_test', 'blind_test') ORDER BY ALL"
        )

    def _last_call(self):
        is_new = not (self.workspace / "mtqa.duckdb").exists()
        return 0 if is_new else self.sql("SELECT coalesce(max(call_id), 0) FROM calls")[0][0]

    def _evaluate(self, model, **options):
        return mtqa.evaluate(model=self.home / model, workspace=self.workspace, quiet=True, **options)

    def _evaluate_file(self, model, **options):
        return self._evaluate(model, file=self.home / "qa.csv", audio_dir=self.home / "audio", **options)


def needs_one_repair(call):
    """Make the stand-in's first reply on one track invalid."""
    if call.stage == "track_qa" and call.attempt == 1 and REPAIRED_GENRE in call.body["messages"][1]["content"]:
        return call.says("{}")
    return None


def is_repair(body):
    return any(message["role"] == "assistant" for message in body["messages"])


def request_hash(body):
    """Hash a whole request. Of a request for a repair, the wording of the fault is left out, since it may change."""
    if is_repair(body):
        body = body | {"messages": [*body["messages"][:-1], {"role": body["messages"][-1]["role"]}]}
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]


def response_formats(server):
    """Return each stage's response format as JSON text, because the order of its fields steers the model."""
    sent = ((call.stage, call.body.get("response_format")) for call in server.calls)
    found = {}
    for stage, text in sorted({(stage, json.dumps(form)) for stage, form in sent if form}):
        found.setdefault(stage, []).append(text)
    return found


def paid_figures(checked):
    """Return what a quality report says of the judges and of the blind LLM, without its floats."""
    report = json.loads(checked.model_dump_json(), parse_float=lambda _: "a float")
    return {"judges": report["judges"], "blind": [s for s in report["solvers"] if "gpt-" in json.dumps(s)]}

"""A benchmark of three tracks with every form of answer is evaluated, scored and checked."""

import json
import shutil

import pytest

import mtqa
from mtqa.errors import BudgetError, InputError
from tests.standin.server import StandIn
from tests.support.designs import OWN_DESIGN, write_profile
from tests.support.music import captioned_library
from tests.support.requests import sent
from tests.support.workspaces import KEY, Place

pytestmark = pytest.mark.slow

AUDIO = "openai:gpt-audio-1.5"
CHANCE = {"yes_no": 1 / 2, "multiple_choice": 1 / 4, "ordering": 1 / 6, "swings_most": 1 / 3}
# `Oracle` looks each answer up by the question and its tracks, and so needs no audio.
MODELS = """
import json
import re
from pathlib import Path

GOLD = json.loads(Path(__file__).with_name("gold.json").read_text())


class Oracle:
    flips = ()

    def predict_clips(self, audio_paths, question, qa_type):
        names = [Path(path).stem for path in audio_paths]
        item_id, answer = GOLD.get(" ".join([qa_type, *names]), ("", ""))
        if item_id in self.flips:
            return {"yes": "No.", "no": "Yes."}[answer]
        answer = re.sub("Track ([ABC])", lambda label: names["ABC".index(label[1])], answer)
        return next((line[1] for line in question.splitlines() if line[4:] == answer), answer)


class Dissenter(Oracle):
    flips = GOLD["flips"]


class Seconder(Dissenter):
    pass


class AlwaysA:
    def predict_multi(self, *arguments):
        return "A"


class ForPairs:
    def predict_multi(self, audio1_path, audio2_path, question, qa_type):
        return "A"
"""


@pytest.fixture(scope="module")
def _built(tmp_path_factory):
    folder, stand_in = tmp_path_factory.mktemp("designed"), StandIn()
    text = OWN_DESIGN.replace('"verified"', '"paper"') + "[thresholds]\n"
    text += "".join(f"{name} = 1\n" for name in ("correctness", "comparative_validity", "reasoning_quality"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", stand_in.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        place = Place(folder / "workspace")
        place.build(captioned_library(folder, 5), profile=write_profile(folder, text))
    stand_in.stop()
    return place


@pytest.fixture
def designed(_built, workspace):
    shutil.copytree(_built.root, workspace.root)
    return workspace


@pytest.fixture
def classes(designed, tmp_path):
    """Gives the settings file of a class in MODELS. Two of the classes contradict the first two yes/no answers."""
    rows = designed.sql("SELECT type, track_ids, item_id, answer FROM benchmark ORDER BY item_id")
    gold = {" ".join([kind.replace("swings_most", "short_answer"), *ids]): rest for kind, ids, *rest in rows}
    gold["flips"] = [item_id for kind, _, item_id, _ in rows if kind == "yes_no"][:2]
    (tmp_path / "gold.json").write_text(json.dumps(gold))
    (file := tmp_path / f"models_{tmp_path.name}.py").write_text(MODELS)

    def spec(name):
        (settings := tmp_path / f"{name}.toml").write_text(f"maker = 'class'\nmodel = '{file}:{name}'")
        return settings

    return spec


def evaluate(place, *models, **options):
    return mtqa.evaluate(model=models, workspace=place.root, quiet=True, **options)


def values(score):
    return {metric: figure.value for metric, figure in score.figures.items()}


def test_a_right_model_scores_everything_and_one_that_always_says_a_nothing_under_rotation(designed, classes):
    found = evaluate(designed, classes("Oracle"), classes("AlwaysA"), "majority", "random", rotate_options=True)

    [board] = found.leaderboards
    scores = {score.name: score for score in board.scores}
    assert {values(scores["Oracle"])[name] for name in (*CHANCE, "multiple_choice_rotated", "closed_rotated")} == {1}
    [share_of_a] = designed.column("SELECT avg((answer = options[1])::INT) FROM benchmark WHERE options IS NOT NULL")
    assert values(scores["AlwaysA"])["multiple_choice"] == pytest.approx(share_of_a)
    assert [values(scores[name])["multiple_choice_rotated"] for name in ("AlwaysA", "majority")] == [0, 0]
    assert sum(scores["random"].unreadable.values()) == 0
    assert {name: board.form(name).chance for name in CHANCE} == pytest.approx(CHANCE)
    assert board.form("multiple_choice_rotated").chance == 1 / 4**4
    assert {difference.metric for difference in board.differences} == {"closed_rotated"}
    for file in found.files:
        assert mtqa.score(file).figures == scores[file.stem].figures
    marks = "SELECT DISTINCT is_right_rotated, len(rotated_predictions), len(track_ids) FROM predictions"
    assert designed.sql(f"{marks} WHERE model = 'AlwaysA' AND options IS NOT NULL") == [(False, 3, 3)]
    printed = designed.cli("leaderboard").stdout
    assert all(words in printed for words in ("Swings most", "Multiple choice, rotated", "(chance)", "Groups"))


def test_rotation_pays_only_for_the_other_orders_and_the_dry_run_and_the_budget_count_them(designed, server):
    evaluate(designed, AUDIO, sample=2)
    plain = len(server.calls)
    asked = [call.body["messages"][-1]["content"] for call in server.calls]
    assert {tuple(part.get("text") for part in own[1:-1:2]) for own in asked} == {("Track A:", "Track B:", "Track C:")}

    planned = evaluate(designed, AUDIO, sample=2, rotate_options=True, dry_run=True)
    assert sum(stage.calls for stage in planned.estimate.stages) == 6
    with pytest.raises(BudgetError):
        evaluate(designed, AUDIO, sample=2, rotate_options=True, budget=1e-6)
    assert (plain, len(server.calls)) == (10, 10)

    [score] = evaluate(designed, AUDIO, sample=2, rotate_options=True).leaderboards[0].scores
    assert len(server.calls) == 16
    assert sum(score.unreadable.values()) == 0
    texts = [call.body["messages"][-1]["content"][-1]["text"] for call in server.calls]
    firsts = {text.splitlines()[1][4:] for text in texts if "\n(A) " in text}
    offered = "SELECT DISTINCT unnest(options) FROM predictions"
    assert firsts == set(designed.column(offered))


def test_the_comparator_and_the_judge_are_told_of_every_track(designed, server):
    options = {"comparator": "gpt-6-luna", "judge": "gpt-6-luna", "controls": True, "sample": 1}
    [score] = evaluate(designed, "library", **options).leaderboards[0].scores

    assert sum(score.unreadable.values()) == 0
    assert score.controls["swapped"].questions == score.controls["no_audio"].questions == 4
    for call in server.calls:
        assert "more than two" in call.body["messages"][0]["content"]
        assert "track_c" in sent(call) or sent(call)["tracks"] == ["Track A", "Track B", "Track C"]


def test_what_cannot_be_evaluated_is_refused_before_any_call(designed, classes, tmp_path):
    with pytest.raises(InputError, match=r"have 3 tracks.*predict_clips"):
        evaluate(designed, classes("ForPairs"))
    (file := tmp_path / "plain.csv").write_text("track_a,track_b,type,question,answer\nx,y,yes_no,Is it?,yes")
    with pytest.raises(InputError, match="no multiple-choice question"):
        evaluate(designed, file=file, rotate_options=True)


def test_check_lists_what_all_models_contradict_and_what_needs_no_audio_until_it_is_mended(designed, classes, tmp_path):
    def suspects():
        return mtqa.check(workspace=designed.root, quiet=True).suspects

    flips = json.loads((tmp_path / "gold.json").read_text())["flips"]
    evaluate(designed, classes("Dissenter"), "random", "majority")
    evaluate(designed, classes("Dissenter"), name="the same again")
    assert (suspects().models, suspects().same_wrong.of) == (["Dissenter"], 0)
    assert "Evaluate another model" in suspects().advice[0]

    evaluate(designed, classes("Seconder"))
    wrong, groups = suspects().same_wrong, len(designed.sql("FROM benchmark WHERE type = 'yes_no'"))
    assert [(case.item_id, case.models) for case in wrong.questions] == [(i, ["Dissenter", "Seconder"]) for i in flips]
    assert all({case.gold, case.chosen} == {"yes", "no"} for case in wrong.questions)
    assert (wrong.of, wrong.by_chance) == (4 * groups, pytest.approx(groups * (2 / groups) ** 2))
    assert "--controls" in suspects().advice[0]

    evaluate(designed, classes("Seconder"), controls=True)
    silent = suspects().right_in_silence
    assert (len(silent.questions), silent.by_chance) == (4 * groups - 2, pytest.approx(groups * sum(CHANCE.values())))
    assert silent.questions[0].type == "ordering"
    printed = " ".join(designed.cli("check").stdout.split())
    assert all(words in printed for words in (flips[0], "Chance alone would give about", "mtqa mend ID"))

    mtqa.mend(flips[0], answer=wrong.questions[0].chosen, by="me", note="misheard", workspace=designed.root)
    assert [case.item_id for case in suspects().same_wrong.questions] == flips[1:]


def test_a_blind_llm_is_measured_against_each_types_own_chance(designed, server):
    [file] = evaluate(designed, "random").files
    for source in (None, file):
        found = mtqa.check(source, blind="gpt-6-luna", workspace=designed.root, quiet=True)
        blind = [solver for solver in found.solvers if "gpt-6-luna" in solver.name]
        assert {solver.type: solver.chance for solver in blind} == pytest.approx(CHANCE)
        assert {solver.right.of for solver in blind} == {found.pairs}
    assert len(server.calls) == 4 * found.pairs

"""The judge against (synthetic) ratings, and the profile's requirement."""

import json
import random

import krippendorff
import pytest
from sklearn.metrics import cohen_kappa_score

import mtqa
from mtqa.errors import AlignmentError, InputError
from mtqa.schemas.alignment import NOT_COMPARED
from mtqa.schemas.questions import CRITERIA
from tests.support.ratings import RATER, is_top, rate, rate_as_the_judge, read_sheet, verdicts
from tests.support.workspaces import LAB

pytestmark = pytest.mark.slow

TOP, LOW = [5, 5, 5, 2], [5, 3, 5, 2]


def card(place):
    return (place.dataset / "README.md").read_text(encoding="utf-8")


def test_the_demo_ships_no_rating_and_says_that_its_judge_is_not_compared(demo):
    assert demo.sql("FROM rating_log") == []
    assert [NOT_COMPARED in text for text in (card(demo), demo.cli("align").stdout, demo.cli("status").stdout)] == [
        True
    ] * 3


def test_a_known_confusion_matrix_gives_the_known_figures(built):
    judged = verdicts(built)
    kept, dropped = ([i for i in judged if is_top(judged[i]) == side] for side in (True, False))
    wanted = {**dict.fromkeys(kept[:16] + dropped[:1], TOP), **dict.fromkeys(kept[16:20] + dropped[1:6], LOW)}
    rate(built, {item: scores for pair, scores in wanted.items() for item in judged[pair]})
    rate(built, {next(iter(judged[kept[20]])): TOP})  # a third of a pair

    found = json.loads(built.cli("align", "--json").stdout)
    assert found["confusion"] == {"both_keep": 16, "only_judge_keeps": 4, "only_people_keep": 1, "both_drop": 5}
    assert found["kept_by_people"] == pytest.approx(
        {"count": 16, "of": 20, "share": 0.8, "low": 0.584, "high": 0.919}, abs=1e-3
    )
    assert (found["pairs"], found["questions"], found["only_people_keep"]) == (26, 79, dropped[:1])
    printed = built.cli("align").stdout
    for words in ("16 of 20, 80% (95% interval 58% to 92%)", "Too few ratings", "synthetic ratings", "two raters"):
        assert words in printed
    assert "Nearly all of people's scores are 5 for correctness (100%), reasoning quality (100%)" in printed


def test_the_figures_of_two_raters_are_the_libraries(built):
    judge = {item: scores for three in verdicts(built).values() for item, scores in three.items()}
    chance = random.Random(0)
    people = [
        {i: [s if chance.random() < 0.7 else chance.randint(1, 5) for s in four] for i, four in judge.items()}
        for _ in "ab"
    ]
    for name, scores in zip(("synthetic a", "synthetic b"), people, strict=True):
        rate(built, scores, name)

    found = mtqa.align(built.root)
    for column, criterion in enumerate(found.criteria):
        own, a, b = ([scores[item][column] for item in judge] for scores in (judge, *people))
        assert (criterion.name, criterion.judge_mean) == (CRITERIA[column], pytest.approx(sum(own) / 120))
        assert criterion.people_mean == pytest.approx(sum(a + b) / 240)
        for agreement, sides in ((criterion.judge_with_people, [own * 2, a + b]), (criterion.between_people, [a, b])):
            assert agreement.kappa == pytest.approx(cohen_kappa_score(*sides, labels=range(1, 6), weights="quadratic"))
            assert agreement.alpha == pytest.approx(krippendorff.alpha(sides, level_of_measurement="ordinal"))
    sentences = built.column("SELECT item_id FROM questions WHERE type = 'sentence'")
    assert found.difficulty[2].people_mean == pytest.approx(sum(p[i][3] for p in people for i in sentences) / 80)
    both_keep = sum(
        all(is_top({i: s[i] for i in three}) for s in (judge, *people)) for three in verdicts(built).values()
    )
    assert found.confusion.both_keep == both_keep  # one vote each way is no majority
    assert not [caution for caution in found.cautions if "Too few" in caution]


def test_an_excluded_rater_changes_no_figure_is_disclosed_and_can_be_counted_again(built):
    rate_as_the_judge(built)
    alone = mtqa.align(built.root)
    rate(built, dict.fromkeys(built.column("SELECT item_id FROM questions"), (1, 1, 1, 1)), "synthetic Junk")
    both = mtqa.align(built.root)

    assert [built.cli("ratings", "exclude", name).exit_code for name in ("synthetic junk", "nobody")] == [0, 2]
    assert mtqa.align(built.root).criteria == alone.criteria != both.criteria
    built.cli("export")
    assert ("excluded from these figures: 1" in card(built), "junk" in card(built).lower()) == (True, False)
    mtqa.count_rater(RATER, False, workspace=built.root)
    built.cli("export")
    assert "excluded from these figures: 2" in card(built)
    for name in ("synthetic junk", RATER):
        built.cli("ratings", "include", name)
    assert mtqa.align(built.root) == both


def test_figures_belong_to_one_judge_and_ratings_to_one_question(built, server):
    rate_as_the_judge(built)
    assert "is older than" in built.cli("status").stdout
    first = mtqa.align(built.root)
    mtqa.export_dataset(workspace=built.root)
    assert "is older than" not in built.cli("status").stdout
    assert f"prompt {first.judge.prompt_sha256[:16]}" in card(built)
    assert "| Correctness | 120 | 100% | 1.00 | 1.00 |\n| Comparative validity |" in card(built)
    assert "### Between people" not in card(built)

    (built.root / "prompts" / "judge.md").write_text("Another judge.")
    printed = built.cli("build").stdout
    second = mtqa.align(built.root)
    assert second.judge != first.judge
    assert second.criteria[0].judge_with_people.exact < 1
    assert second.headline() in printed
    assert first.judge.prompt_sha256[:16] not in card(built)
    assert mtqa.align(built.root, run=first.run_id) == first

    (built.root / "prompts" / "compare.md").write_text("Other questions.")
    assert built.build().alignment.left_out == 120
    assert NOT_COMPARED in card(built)


def test_the_sample_is_of_whole_pairs_seeded_and_grows_without_change(built, tmp_path):
    def drawn(name, **how):
        sheet = read_sheet(mtqa.export_ratings(tmp_path / name, workspace=built.root, **how).file)
        return [row["item_id"].removeprefix("q-") for row in sheet]

    ten, judged = drawn("ten", sample=10), verdicts(built)
    assert drawn("twenty", sample=20)[:30] == ten != drawn("other", sample=10, seed=1)
    sampled = [three for three in judged.values() if three.keys() & set(ten)]
    assert sorted(item for three in sampled for item in three) == sorted(ten)
    assert {is_top(three) for three in sampled} == {True, False}


@pytest.mark.parametrize("batch", [False, True])
def test_a_required_agreement_stops_the_build_after_the_sample(lab, workspace, server, tmp_path, batch):
    (own := tmp_path / "own.toml").write_text(f"{LAB}[alignment]\nsample = 10\nmin_agreement = 0.95\n")
    result = workspace.cli("build", lab.library, "--profile", own, *["--batch"] * batch)
    assert (result.exit_code, len(server.billed), workspace.dataset.exists()) == (1, 20 + 40 + 10, False)
    for words in ("0 of the 10 pairs", "not paid for: 30", "mtqa audit --workspace"):
        assert words in result.stderr
    waiting = mtqa.status(workspace.root).latest
    sheet = read_sheet(mtqa.export_ratings(tmp_path / "sheet.csv", workspace=workspace.root).file)
    judged = [item for three in verdicts(workspace, waiting.run_id).values() for item in three]
    assert (waiting.state, sorted(row["item_id"][2:] for row in sheet)) == ("waiting", sorted(judged))

    rate(workspace, dict.fromkeys(judged, (5, 1, 5, 1)))
    with pytest.raises(AlignmentError, match=r"min_agreement is 0\.95, and for comparative validity it is 0\.0"):
        workspace.build()
    assert len(server.billed) == 70

    rate_as_the_judge(workspace, waiting.run_id)
    summary = workspace.build()
    assert (summary.kept + summary.rejected, summary.alignment.shortfalls) == (40, [])
    assert [is_batch for *_, is_batch in server.billed] == [batch] * 100
    assert workspace.sql("SELECT count(*), count(DISTINCT item_id) FROM verdicts") == [(120, 120)]


def test_a_judge_that_fails_on_much_of_the_sample_does_not_pass_on_the_rest(built, server, tmp_path):
    (own := tmp_path / "own.toml").write_text(f"{LAB}[alignment]\nsample = 40\nmin_agreement = 0\n")
    rate_as_the_judge(built)
    (built.root / "prompts" / "judge.md").write_text("Another judge.")
    server.script = lambda call: call.says("No.") if "numbered 1" in json.dumps(call.body) else None
    with pytest.raises(AlignmentError, match="of the sample's 40 pairs have a verdict"):
        built.build(profile=own)


def test_a_new_judge_must_earn_its_own_alignment_and_the_dataset_waits(built, server, tmp_path):
    (own := tmp_path / "own.toml").write_text(f"{LAB}[alignment]\nsample = 8\nmin_kappa = 0.1\n")
    rate(built, {item: s for three in list(verdicts(built).values())[:12] for item, s in three.items()})
    (built.root / "prompts" / "judge.md").write_text("Always say five.")
    server.script = lambda call: call.says({k: v | dict.fromkeys(CRITERIA, 5) for k, v in call.reply.items()})
    before = built.sql("FROM decisions ORDER BY ALL")

    with pytest.raises(AlignmentError, match=r"min_kappa is 0\.1, and for correctness it is (0\.000|undefined)"):
        built.build(profile=own)
    assert 12 <= server.take_counts()["judge"] <= 20  # the rated pairs, and the sample
    assert built.sql("FROM decisions ORDER BY ALL") == before
    assert mtqa.align(built.root).run_id == mtqa.status(built.root).latest.run_id


@pytest.mark.parametrize(
    "section", ["[alignment]\nmin_kappa = 80", "[alignment]\nkappa = 0.5", "[thresholds]\ncorrectness = 0"]
)
def test_a_level_that_makes_no_sense_is_refused(workspace, library, profile, section):
    with pytest.raises(InputError, match=r"own\.toml: \[(alignment|thresholds)\] "):
        workspace.build(library, profile=profile(section))

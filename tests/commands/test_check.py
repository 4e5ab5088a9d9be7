"""The `verified` policy and `mtqa check`, through whole builds."""

import json
import random
from dataclasses import replace

import duckdb
import httpx
import pytest

import mtqa
from mtqa.audio.synthesis import render
from mtqa.checks.planted_errors import INSTRUMENTS
from mtqa.demo_library.pieces import PIECES
from mtqa.errors import BudgetError, InputError
from mtqa.schemas.benchmark import swapped
from tests.standin.server import StandIn
from tests.support.music import captioned_library, folder_hashes, write_manifest, write_wav
from tests.support.requests import sent
from tests.support.workspaces import LAB, Place, bill

IS_FIRST = "answer IN ('yes', 'Track A')"
TOP = {"correctness": 5, "comparative_validity": 5, "reasoning_quality": 5}


def always_five(call):
    for scores in call.reply.values() if call.stage == "judge" else ():
        scores.update(TOP)


def solvers(found):
    return {(solver.name.split()[0], solver.type): solver for solver in found.solvers}


def flagged(found):
    return {flag.rule: flag.kept.count for flag in found.flags if flag.kept.count and flag.rule != "overlaps"}


@pytest.mark.slow
def test_verified_rejects_what_paper_only_records_and_says_why(demo, workspace, server, tmp_path):
    """The writer believes the captions, of which one has a wrong tempo and one has double the true."""
    stated = {4: 92, 7: 104, 10: 70, 14: 138, 3: 176}
    rows = [
        {"path": demo.root / f"library/synthetic_{n + 1:02}.wav", "caption": f"≈ {bpm} BPM", "title": f"Zorba {n}"}
        for n, bpm in stated.items()
    ]

    def write(call):
        always_five(call)
        if call.stage == "compare":
            a, b = (int(sent(call)[side]["caption"].split()[1]) for side in ("track_a", "track_b"))
            asked = call.reply["questions"]
            asked["yes_no"] |= {"question": "Is Track A faster than Track B?", "attributes": ["tempo"]}
            asked["yes_no"]["answer"] = "yes" if a > b else "no"
            asked["short_answer"] |= {"question": "Which track is sadder?", "attributes": ["mood"]}
            asked["sentence"]["attributes"] = ["style", "vocals"]
            asked["sentence"]["question"] += " Mind Zorba 4." * ({a, b} == {92, 104})

    server.script = write
    paper = workspace.build(write_manifest(tmp_path / "m.csv", rows), profile="paper", pairs_per_track=4)
    flags = {row["pair_id"]: row["flags"] for row in workspace.exported("pairs.jsonl")}
    rules = {"contradicted": 2, "ambiguous": 4, "name_in_question": 1}
    rules["caption_contradicted"] = 1  # the pair of the two wrong captions, which is also ambiguous
    assert (paper.kept, flagged(paper.quality)) == (10, rules)
    assert sorted(workspace.column("SELECT status FROM caption_checks")) == ["confirmed"] * 3 + [
        "contradicted",
        "not_checkable",
    ]
    server.take_counts()

    verified = workspace.build(profile="verified")
    assert (verified.rules, server.take_counts()) == (rules | {"ambiguous": 3}, {})
    for pair_id, rule in workspace.sql("SELECT pair_id, rule FROM decisions WHERE outcome = 'rejected'"):
        assert rule in flags[pair_id]
    tempi = dict(workspace.sql("SELECT track_id, bpm FROM measurements"))
    kept = workspace.sql("SELECT track_a, track_b, answer FROM benchmark WHERE type = 'yes_no'")
    assert [answer == "yes" for *_, answer in kept] == [tempi[a] > tempi[b] for a, b, _ in kept]

    [wrong, _] = workspace.column("SELECT pair_id FROM decisions WHERE rule = 'contradicted'")
    told = workspace.cli("explain", wrong, "--brief").stdout
    assert "The caption's tempo is contradicted: 70 BPM; measured: 120 BPM" in told
    assert "rejected, because a check failed on yes_no: it claims that Track A's tempo" in told
    with mtqa.audit_page(workspace.root, port=0) as page, httpx.Client(base_url=page.url, trust_env=False) as client:
        assert 'class="text finding contradicted"' in client.get(f"/pairs/{wrong}").text
        assert f"/pairs/{wrong}" in client.get("/checks").text
        assert "<b>4</b> pairs" in client.get("/pairs?flag=ambiguous").text
    assert "| The audio contradicts a claim | 2/30: " in (workspace.dataset / "README.md").read_text()
    assert mtqa.refilter(workspace.root, policy="paper").kept == 10


def test_a_run_of_an_older_release_is_checked_and_refiltered_all_the_same(built):
    before = mtqa.check(workspace=built.root)
    with duckdb.connect(built.root / "mtqa.duckdb") as store:
        store.execute("DELETE FROM run_artifacts WHERE stage IN ('check', 'caption_check')")
        store.execute("DELETE FROM results WHERE stage LIKE 'quality%'")
    assert mtqa.check(workspace=built.root) == before
    mtqa.refilter(built.root)
    assert built.column("SELECT count(*) FROM current_artifacts WHERE stage = 'check'") == [40]


def test_the_demos_report_is_free_and_its_rule_judge_catches_what_is_planted(demo):
    found = json.loads(demo.cli("check", "--json").stdout)
    assert (found["calls"], found["is_leaky"], found["faults"]) == (0, False, [])
    assert {share["share"] for share in found["judges"][0]["caught"].values()} == {1}
    assert "not independent" in demo.cli("check").stdout


def test_a_judge_that_always_gives_five_catches_nothing_and_nothing_planted_is_exported(built, server):
    before, views = folder_hashes(built.dataset), built.sql("FROM questions JOIN verdicts USING (item_id) ORDER BY ALL")
    server.script = always_five
    assert (mtqa.check(workspace=built.root).judges, server.take_counts()) == ([], {})
    planned = mtqa.check(workspace=built.root, judge=True, sample=10, dry_run=True)
    assert (planned.judges, server.take_counts()) == ([], {})

    found = mtqa.check(workspace=built.root, judge=True, sample=10)
    assert found.calls == planned.estimate.calls == server.take_counts()["judge"] > 40
    assert found.cost_usd == pytest.approx(bill(server.billed))
    assert [share.count for share in found.judges[0].caught.values()] == [0] * 5
    assert "catches nothing" in found.headline()
    assert "catches nothing" in (built.dataset / "README.md").read_text()
    card = dict.fromkeys(("README.md", ".mtqa"))  # the listing has the card's hash
    assert folder_hashes(built.dataset) | card == before | card
    assert built.sql("FROM questions JOIN verdicts USING (item_id) ORDER BY ALL") == views

    assert mtqa.check(workspace=built.root, judge=True, sample=10).judges == mtqa.check(workspace=built.root).judges
    assert (built.build().calls, server.take_counts()) == (0, {})
    status = mtqa.status(built.root)
    assert ([run.kind for run in status.runs[-3:]], status.latest) == (["check", "check", "build"], None)
    assert "catches nothing" in (built.dataset / "README.md").read_text()


@pytest.mark.slow
def test_each_kind_of_error_and_a_taste_for_one_side_are_counted_apart(lab, workspace, server):
    def picky(call):
        always_five(call)
        if call.stage == "judge":
            asked = sent(call)["questions"]
            call.reply["sentence"]["correctness"] -= any(name in asked["sentence"]["answer"] for name in INSTRUMENTS)
            call.reply["yes_no"]["correctness"] -= asked["yes_no"]["question"].endswith("in Track A?")

    server.script = picky
    lab.build(workspace)
    (workspace.root / "prompts" / "judge.md").write_text("Edited since.")
    [test] = mtqa.check(workspace=workspace.root, judge=True, sample=8).judges
    assert {kind: share.share for kind, share in test.caught.items() if share.count} == {"invented_attribute": 1}
    assert (test.untouched_passed.share, test.questions_changed.count, test.pairs_changed.share) == (1, 8, 1)
    assert len({call.body["messages"][0]["content"] for call in server.calls if call.stage == "judge"}) == 1

    judged = [sent(call) for call in server.calls if call.stage == "judge"]
    originals = {(data["track_a"]["caption"], data["track_b"]["caption"]): data["questions"] for data in judged[:40]}
    for data in judged[40:]:
        if turned := originals.get((data["track_b"]["caption"], data["track_a"]["caption"])):
            assert json.dumps(data["questions"]) == swapped(json.dumps(turned))
        else:
            original = originals[data["track_a"]["caption"], data["track_b"]["caption"]]
            assert sum(data["questions"][kind] != original[kind] for kind in original) == 1


def test_paid_checks_keep_to_the_budget_and_resume(built, server):
    with pytest.raises(BudgetError):
        mtqa.check(workspace=built.root, judge=True, blind="gpt-5.1", budget=0.1)
    assert 0 < bill(server.billed) <= 0.1
    found = mtqa.check(workspace=built.root, judge=True, blind="gpt-5.1")
    assert len({json.dumps(call.body) for call in server.calls}) == len(server.calls)
    assert solvers(found)["gpt-5.1", "yes_no"].right.of == found.pairs
    assert not [call for call in server.calls if call.stage == "blind" and "steady tone" in json.dumps(call.body)]
    assert "gpt-5.1" in (built.dataset / "README.md").read_text().partition("Solvers that")[2]
    with pytest.raises(InputError, match="price of mine is unknown"):
        mtqa.check(workspace=built.root, blind="mine", budget=1)


@pytest.mark.slow
def test_several_judges_must_all_agree_and_only_the_new_one_is_paid(built, server, tmp_path, monkeypatch):
    second = StandIn()
    monkeypatch.setenv("OTHER_KEY", "another-key")
    (own := tmp_path / "two.toml").write_text(
        f'{LAB}[[other_judges]]\nmaker = "openai"\nmodel = "gpt-6-luna"\nbase_url = "{second.url}"\n'
        'api_key_env = "OTHER_KEY"'
    )
    try:
        before = set(built.column("SELECT pair_id FROM benchmark"))
        assert built.build(profile=own, dry_run=True).estimate.calls == 40
        summary = built.build(profile=own)
        assert (server.take_counts(), second.take_counts()) == ({}, {"judge": 40})
        assert {call.request.headers["Authorization"] for call in second.calls} == {"Bearer another-key"}
        tests = mtqa.check(workspace=built.root, judge=True, sample=5).judges
    finally:
        second.stop()
    doubted = built.column(
        "SELECT pair_id FROM questions JOIN other_verdicts USING (item_id) "
        "WHERE least(correctness, comparative_validity, reasoning_quality) < 5"
    )
    assert set(built.column("SELECT pair_id FROM benchmark")) == before - set(doubted)
    assert summary.rules["judges_disagree"] == len(before & set(doubted)) > 0
    assert "Judge 2: " in built.cli("explain", doubted[0]).stdout
    assert [test.judge.split()[0] for test in tests] == ["gpt-6.1-terra", "gpt-6-luna", "all"]
    assert mtqa.refilter(built.root, min_score=1).kept == 40


def foreign(file, has_names):
    """The track of the genre that is asked for is the answer."""
    chance, records = random.Random(0), []
    traits = {"rock": "distorted guitars", "jazz": "a saxophone", "techno": "synthesizers", "folk": "a banjo"}
    for number in range(300):
        genres = chance.sample(sorted(traits), 2)
        one, another = (f"{genre}_Song{chance.randrange(60)}" for genre in genres)
        right, options = chance.randrange(2), f", {one} or {another}" * has_names
        asked = [
            {
                "type": "short_answer",
                "question": f"Which has {traits[genres[right]]}{options}?",
                "answer": [one, another][right],
            },
            {"type": "yes_no", "question": "Are both tracks danceable?", "answer": ["Yes", "No."][number % 2]},
        ]
        records.append({"pair_id": number, "audio1": one, "audio2": another, "qa_pairs": asked})
    file.write_text(json.dumps({"data": records}))
    return file


@pytest.mark.parametrize("has_names", [True, False])
def test_a_benchmark_whose_names_give_the_genre_away_is_reported_as_leaky(workspace, tmp_path, has_names):
    found = mtqa.check(foreign(tmp_path / "multi_qa.json", has_names), workspace=workspace.root)
    assert (found.is_leaky, flagged(found), workspace.root.exists()) == (
        has_names,
        {"name_in_question": 300} if has_names else {},
        False,
    )
    assert (solvers(found)["text", "short_answer"].right.share > 0.9) == has_names


@pytest.mark.slow
def test_our_own_export_is_checked_against_its_audio_and_a_flipped_answer_is_found(demo, workspace, tmp_path):
    folder = mtqa.export_dataset(tmp_path / "official", workspace=demo.root, format="official")
    file = folder / "questions" / "multi_qa.json"
    found = mtqa.check(file, audio_dir=folder / "audio", workspace=workspace.root)
    assert (found.faults, sum(tally.confirmed for tally in found.claims) > 100) == ([], True)

    records = json.loads(file.read_text())
    record, asked = next((r, q) for r in records for q in r["qa_pairs"][1:2] if q["attribute"] == "tempo")
    asked["answer"] = record["audio1" if asked["answer"] == record["audio2"] else "audio2"]
    file.write_text(json.dumps(records))
    next(path for path in (folder / "audio").iterdir() if path.stem not in record.values()).unlink()
    result = workspace.cli("check", file, "--audio-dir", folder / "audio")
    assert ("Questions that the audio contradicts: 1." in result.stdout, "no such file" in result.stdout) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "holds no question"),
        ('[{"audio1": "a", "audio2": "b", "qa_pairs": [7]}]', "item 1, question 1: not a JSON object"),
        ('[{"audio1": "a", "audio2": "b", "qa_type": "essay"}]', "item 1: the type is 'essay'"),
        ('[{"audio1": "a", "audio2": "b", "type": "Yes/No", "question": "?"}]', "it has no answer"),
        ('[{"audio1": ["a"]}]', "audio1 must be text"),
    ],
)
def test_a_bad_benchmark_file_is_refused_with_its_place(workspace, tmp_path, text, cause):
    (file := tmp_path / "bad.json").write_text(text)
    result = workspace.cli("check", file)
    assert (result.exit_code, str(file) in result.stderr, cause in result.stderr) == (2, True, True)


def assert_is_fair(place):
    found = mtqa.check(workspace=place.root)
    shares = place.column(f"SELECT avg(({IS_FIRST})::INT) FROM benchmark WHERE type != 'sentence' GROUP BY type")
    assert shares == pytest.approx([0.5, 0.5], abs=0.03)
    assert [solver for solver in found.solvers if solver.right.low > 0.5] == []
    assert (found.pairs >= 1000, found.is_leaky, flagged(found)) == (True, False, {})


@pytest.mark.slow
def test_a_biased_and_careless_writers_thousand_pairs_come_out_fair(workspace, server, tmp_path):
    def write(call):
        always_five(call)
        if call.stage == "compare":
            chance, asked = random.Random(str(call.reply)), call.reply["questions"]
            if chance.random() < 0.15:
                asked["yes_no"] |= {
                    "question": asked["yes_no"]["question"].replace("more", "truly more"),
                    "answer": "yes",
                }
            if chance.random() < 0.15:
                asked["short_answer"]["answer"] = "Track A"
            if chance.random() < 0.05:
                asked["sentence"]["question"] += f" Think of Artist{sent(call)['track_b']['caption'].split()[-1]}"

    server.script = write
    paper = workspace.build(captioned_library(tmp_path, 150), profile="paper", pairs_per_track=10)
    assert paper.quality.is_leaky
    assert solvers(paper.quality)["text", "yes_no"].is_above_chance
    surplus = workspace.column(
        f"SELECT sum(if({IS_FIRST}, 1, -1)) FROM benchmark WHERE type != 'sentence' GROUP BY type"
    )
    summary = workspace.build(profile="verified")
    assert_is_fair(workspace)
    assert workspace.sql("FROM benchmark WHERE contains(question, 'Artist')") == []
    assert summary.rules["rebalanced"] < sum(surplus)
    [reason, *_] = workspace.column(
        "SELECT reason FROM decisions WHERE rule = 'rebalanced' AND contains(reason, 'truly')"
    )
    assert reason.endswith("had yes")


@pytest.mark.slow
def test_a_thousand_offline_pairs_are_fair(tmp_path):
    chance = random.Random(0)
    for number in range(60):
        own = {name: getattr(chance.choice(PIECES), name) for name in vars(PIECES[0])}
        write_wav(tmp_path / "music" / f"piece{number}.wav", render(replace(PIECES[0], **own)))
    (place := Place(tmp_path / "workspace")).build(tmp_path / "music", pairs_per_track=22)
    assert_is_fair(place)

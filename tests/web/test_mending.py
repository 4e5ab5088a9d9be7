"""Mending questions on the audit page, and finding those that the models make suspect."""

import html
import re

import pytest

import mtqa
from mtqa.store.workspace import Workspace
from tests.support.page import listed, visiting
from tests.support.ratings import RATER, rate_as_the_judge, read_sheet

pytestmark = pytest.mark.slow
MODELS = """
class Yes:
    def predict_multi(self, audio1_path, audio2_path, question, qa_type):
        return "yes" if qa_type == "yes_no" else "Hard to say."


class AlsoYes(Yes):
    def predict_multi(self, audio1_path, audio2_path, question, qa_type):
        return "Yes, <b>surely</b>." if qa_type == "yes_no" else "No idea."
"""


def send(client, pair_id, item_id, action, **fields):
    """Post a question's form as the page has it now."""
    page = client.get(f"/pairs/{pair_id}").raise_for_status().text
    [seen] = re.findall(rf'name="item_id" value="{item_id}">\s*<input type="hidden" name="seen" value="(\w*)"', page)
    form = {"action": action, "item_id": item_id, "seen": seen, "person": RATER, "note": "A <i>note</i>."}
    return client.post(f"/pairs/{pair_id}/mend", json=form | fields)


def kept_question(place, kind="yes_no"):
    sql = "SELECT pair_id, item_id, question, answer FROM benchmark WHERE type = ? ORDER BY item_id LIMIT 1"
    return place.sql(sql, kind)[0]


def test_dropping_the_one_weak_question_keeps_its_pair_and_leaves_the_judges_agreement_alone(built, tmp_path):
    [(pair_id, item_id)] = built.sql(
        "SELECT pair_id, min(item_id) FROM questions JOIN verdicts USING (item_id) "
        "WHERE least(correctness, comparative_validity, reasoning_quality) < 5 "
        "GROUP BY 1 HAVING count(*) = 1 ORDER BY 1 LIMIT 1"
    )
    sampled = [row["item_id"] for row in read_sheet(mtqa.export_ratings(tmp_path / "a.csv", workspace=built.root).file)]
    rate_as_the_judge(built)
    before = mtqa.align(built.root)
    with visiting(built, run=before.run_id) as client:
        assert "The pair is kept." in send(client, pair_id, item_id, "drop").json()["message"]
        page = client.get(f"/pairs/{pair_id}").text
        assert (page.count("question dropped"), page.count("A &lt;i&gt;note")) == (1, 1)
        assert listed(client, only="mended", outcome="kept") == [pair_id]
        assert "A &lt;i&gt;note" not in client.get(f"/pairs/{pair_id}?run={before.run_id}").text
        assert item_id in client.get(f"/rate?rater=synthetic&at={sampled.index(f'q-{item_id}') // 3 + 1}").text
    assert len(built.sql("FROM benchmark WHERE pair_id = ?", pair_id)) == 2
    assert mtqa.align(built.root) == before.model_copy(update={"run_id": before.run_id + 1})
    assert len(read_sheet(mtqa.export_ratings(tmp_path / "sheet.csv", workspace=built.root).file)) == 120
    assert f"Dropped question {item_id}" in built.cli("explain", item_id[:8], "--brief").output
    assert [flip.cause for flip in mtqa.diff(workspace=built.root).flips] == ["mend"]


def test_a_corrected_answer_shows_what_it_was_and_is_undone_but_a_bad_or_stale_form_changes_nothing(built):
    pair_id, item_id, question, answer = kept_question(built)
    other = "no" if answer == "yes" else "yes"
    with visiting(built) as client:
        for fields, fault in (
            ({"answer": "Track C"}, "is yes or no"),
            ({"question": " "}, '"Question" takes a text'),
            ({"question": question, "answer": answer}, "would change nothing"),
            ({"answer": other, "note": ""}, "needs a note"),
            ({"answer": other, "person": " "}, "The name: give a name"),
            ({"answer": other, "keep_reasoning": "on"}, "argues for the old answer"),
        ):
            refusal = send(client, pair_id, item_id, "change", **fields)
            assert (refusal.status_code, fault in refusal.json()["error"]) == (400, True), refusal.text
        send(client, pair_id, item_id, "change", question=question, answer=other).raise_for_status()
        now, was = html.unescape(client.get(f"/pairs/{pair_id}").text).split("As it was written")
        assert re.findall(r'class="text answer"[^>]*>(\w+)', now)[-1] == other
        assert re.findall(r'class="text answer"[^>]*>(\w+)', was)[0] == answer
        stale = send(client, pair_id, item_id, "drop", seen="")
        assert (stale.status_code, f"{RATER} changed" in stale.text) == (409, True)

        [account] = mtqa.explain(item_id, workspace=built.root).pair.questions
        assert (account.question.answer, account.verdict, account.written.verdict.correctness) == (other, None, 5)
        text = built.cli("explain", account.question.item_id, "--brief").output
        assert re.search(rf"A: {other}\n.*{RATER} changed .*with the id {item_id}:.*A: {answer}\n", text, re.S)
        send(client, pair_id, item_id, "undo").raise_for_status()
    assert built.column("SELECT action FROM mend_log ORDER BY made_at") == ["change", "undo"]
    assert built.column("SELECT answer FROM benchmark WHERE item_id = ?", item_id) == [answer]


def test_a_mend_waits_while_a_build_runs_and_only_the_datasets_own_page_may_mend(built):
    pair_id, item_id, *_ = kept_question(built, "sentence")
    url, form = f"/pairs/{pair_id}/mend", {"action": "drop", "item_id": item_id, "person": RATER, "note": "Vague."}
    with visiting(built) as client:
        assert client.post(url, json=form, headers={"Origin": "null"}).status_code == 403
        with Workspace(built.root).locked():
            assert "waits" in send(client, pair_id, item_id, "change", answer="Track A is calmer than Track B.").text
            assert "waits to be applied" in client.get(f"/pairs/{pair_id}").text
            assert "The last mend waits" in built.cli("explain", item_id, "--brief").output
        assert "not applied yet: 1." in client.get("/pairs").text
        client.post("/dataset", json={}).raise_for_status()
        page = client.get(f"/pairs/{pair_id}").text
        assert ("As it was written" in page, "waits to be applied" in page, "not applied" in page) == (
            True,
            False,
            False,
        )
    with visiting(built, rate_only=True) as client:
        assert client.post(url, json=form).status_code == 404
    with visiting(built, run=2) as client:
        assert "Mend this question" not in client.get(f"/pairs/{pair_id}").text
        assert "is not the dataset" in client.post(url, json=form).json()["error"]
    assert built.column("SELECT action FROM mend_log") == ["change"]


def test_a_person_goes_from_the_models_lists_to_their_answers_and_on_to_the_next_after_a_mend(built, tmp_path):
    (file := tmp_path / "agreeable.py").write_text(MODELS)
    models = [f"{file}:Yes", f"{file}:AlsoYes"]
    mtqa.evaluate(workspace=built.root, model=models, controls=True, quiet=True)
    sql = "SELECT pair_id, item_id FROM benchmark WHERE type = 'yes_no' AND answer = ? ORDER BY item_id"
    wrong, right = dict(built.sql(sql, "no")), dict(built.sql(sql, "yes"))
    with visiting(built) as client:
        checks = client.get("/checks").text
        assert re.search(rf'suspect=same_wrong">[^<]*</a>:\s+{len(wrong)} of', checks)
        assert listed(client, suspect="same_wrong") == list(wrong)
        assert listed(client, suspect="right_in_silence") == list(right)
        assert listed(client, suspect="same_wrong", type="sentence") == []

        first, second, third, *_ = wrong
        page = client.get(f"/pairs/{second}").text
        assert (page.count("✗ <bdi>yes"), page.count("Every model wrong"), "<b>surely" in page) == (4, 1, False)
        send(client, second, wrong[second], "change", answer="yes").raise_for_status()
        assert listed(client, suspect="same_wrong") == [pair_id for pair_id in wrong if pair_id != second]
        page = client.get(f"/pairs/{second}?suspect=same_wrong&at=2").text
        assert re.findall(r'data-key="[kj]" href="/pairs/(\w+)', page) == [first, third]

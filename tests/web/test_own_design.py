"""Another design on the audit page, in the audit commands and in rating sheets. Ratings are synthetic."""

import html
import re
import shutil

import pytest

import mtqa
from mtqa.errors import AlignmentError, InputError
from mtqa.schemas.reviews import SCALES
from tests.standin.server import StandIn
from tests.support.designs import OWN_DESIGN, write_profile
from tests.support.music import captioned_library
from tests.support.page import listed, visiting
from tests.support.ratings import RATER, read_sheet, rewrite_sheet
from tests.support.workspaces import KEY, Place

pytestmark = pytest.mark.slow
DESIGN = OWN_DESIGN.replace("tracks = 3", 'tracks = 3\nlanguage = "German"').replace('"verified"', '"paper"')
DESIGN += "[thresholds]\ncorrectness = 1\ncomparative_validity = 1\nreasoning_quality = 1\ndifficulty = 2\n"
# The name is one that a form in a browser, and SQL, have a meaning for.
LATER = '[criteria.length]\nrubric = "It is <b>short</b>."\nmin_score = 1\n'
OWN_SCORE = "(other_scores ->> 'plain_language')::INTEGER"
JOINED = (
    "pairs JOIN decisions USING (pair_id) JOIN questions USING (pair_id) JOIN verdicts USING (item_id) "
    "JOIN tracks ON track_id IN pairs.track_ids"
)


@pytest.fixture(scope="module")
def designed(tmp_path_factory):
    """Three tracks in a question, in German, with every form of answer. Tests that write use `own`."""
    folder, stand_in = tmp_path_factory.mktemp("designed"), StandIn()
    place = Place(folder / "workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", stand_in.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        place.build(captioned_library(folder, 12), profile=write_profile(folder, DESIGN))
    stand_in.stop()
    return place


@pytest.fixture
def own(designed, workspace):
    shutil.copytree(designed.root, workspace.root)
    return workspace


def judges_sheet(place, file, sample=2):
    """The rows of a blank sheet, filled in with the judge's own scores."""
    rows = read_sheet(mtqa.export_ratings(file, workspace=place.root, rater=RATER, sample=sample).file)
    scores = {
        i: rest for i, *rest in place.sql(f"SELECT 'q-' || item_id, {', '.join(SCALES)}, {OWN_SCORE} FROM verdicts")
    }
    return [row | dict(zip((*SCALES, "plain_language"), scores[row["item_id"]], strict=True)) for row in rows]


def test_browsing_finds_groups_by_any_track_option_own_type_or_own_criterion(designed):
    [(option,)] = designed.sql("SELECT options[4] FROM questions WHERE options[4] != answer ORDER BY item_id LIMIT 1")
    cases = [
        ({"genre": "jazz"}, "genre = 'jazz'"),
        ({"q": "artist7"}, "artist = 'Artist7'"),
        ({"criterion": "plain_language", "score": "under5"}, f"{OWN_SCORE} < 5"),
        ({"type": "swings_most"}, "type = 'swings_most'"),
        ({"attribute": "swing"}, "'swing' IN attributes"),
        ({"score": "under5"}, f"least(correctness, comparative_validity, reasoning_quality, {OWN_SCORE}) < 5"),
        ({"rule": "low_difficulty"}, "rule = 'low_difficulty'"),
    ]
    with visiting(designed) as client:
        for filters, condition in cases:
            expected = designed.column(f"SELECT DISTINCT pair_id FROM {JOINED} WHERE {condition} ORDER BY 1")
            assert expected, filters
            assert sorted(listed(client, **filters)) == expected, filters
        with_option = designed.column("SELECT pair_id FROM questions WHERE ? IN options", option)
        assert set(with_option) <= set(listed(client, q=option, type="multiple_choice"))
        assert "one of multiple_choice, swings_most" in client.get("/pairs?type=short_answer").json()["error"]
        assert client.get("/pairs", params={"criterion": "x'] --", "score": "1"}).status_code == 400


def test_the_pages_show_each_track_the_lettered_options_and_the_language_and_never_say_pair(designed):
    [(pair_id, track_ids, options, answer)] = designed.sql(
        "SELECT pair_id, track_ids, options, answer FROM questions WHERE options IS NOT NULL LIMIT 1"
    )
    with visiting(designed) as client:
        paths = ("/", "/pairs", f"/pairs/{pair_id}", "/align", "/rate", f"/rate?rater={RATER}")
        pages = {path: client.get(path).raise_for_status().text for path in paths}
    shown = pages[f"/pairs/{pair_id}"]
    assert re.findall(r'data-side="(\w)" data-track="(\w+)"', shown) == list(zip("ABC", track_ids, strict=True))
    lettered = re.findall(r'\((\w)\)</span> <span class="text" dir="auto" lang="de">(.*?)</span>( <b)?', shown)
    assert [(letter, html.unescape(text), bool(mark)) for letter, text, mark in lettered] == [
        (letter, option, option == answer) for letter, option in zip("ABCD", options, strict=True)
    ]
    assert ("Plain language" in pages["/"], "did not run on German" in shown) == (True, True)
    for path, page in pages.items():
        text = re.sub(r"<pre>.*?</pre>|<table>.*?</table>|<[^>]*>", " ", page, flags=re.S)
        assert not re.findall(r".*\b(?i:pairs?|both tracks)\b.*", text), path


def test_explain_shows_a_group_with_its_options_and_own_scores(designed):
    [(pair_id, track_ids, options, answer, score)] = designed.sql(
        f"SELECT pair_id, track_ids, options, answer, {OWN_SCORE} FROM questions JOIN verdicts USING (item_id) "
        "WHERE options IS NOT NULL LIMIT 1"
    )
    text = designed.cli("explain", pair_id, "--brief").output
    assert text.startswith(f"Group {pair_id}")
    assert re.findall(r"Track ([A-E]): \S+ \((\w+)\)", text) == list(zip("ABC", track_ids, strict=True))
    assert f"* ({'ABCD'[options.index(answer)]}) {answer}" in text
    assert f"plain language {score}" in text
    assert "did not run on German" in text
    names = dict(designed.sql("SELECT track_id, name FROM tracks"))
    of_last = designed.cli("explain", track_ids[2], "--brief").output
    assert f"{pair_id} with {names[track_ids[0]]}, {names[track_ids[1]]}" in of_last


def test_a_sheet_has_each_track_the_options_and_a_column_for_an_own_criterion(own, tmp_path):
    made = mtqa.export_ratings(tmp_path / "blank.csv", workspace=own.root, sample=1, audio=tmp_path / "audio")
    first = read_sheet(made.file)[0]
    assert " ".join(first) == (
        "item_id audio_a audio_b audio_c type question options answer reasoning rater correctness "
        "comparative_validity reasoning_quality plain_language difficulty note rating_id"
    )
    assert {file.name for file in made.audio.glob("*.wav")} == {first[f"audio_{side}"] for side in "abc"}
    assert re.findall(r"^\((\w)\) ", first["options"], re.M) == list("ABCD")
    assert made.rubrics == {"plain_language": "A listener without musical training understands every word."}

    rows, file = judges_sheet(own, tmp_path / "a.csv"), tmp_path / "filled.csv"
    for cell, fault in (("", "empty"), ("6", "'6'")):
        with pytest.raises(InputError, match=f"line 2: plain_language is {fault}"):
            mtqa.import_ratings(rewrite_sheet(file, [rows[0] | {"plain_language": cell}]), workspace=own.root)
    assert mtqa.import_ratings(rewrite_sheet(file, rows), workspace=own.root).new == 10
    assert dict(own.sql(f"SELECT 'q-' || item_id, {OWN_SCORE} FROM ratings")) == {
        row["item_id"]: row["plain_language"] for row in rows
    }
    again = mtqa.export_ratings(tmp_path / "again.csv", workspace=own.root, sample=2).file
    assert mtqa.import_ratings(again, workspace=own.root).same == 10

    without = {name: cell for name, cell in rows[0].items() if name != "plain_language"} | {"note": "Later."}
    assert mtqa.import_ratings(rewrite_sheet(file, [without]), workspace=own.root).changed == 1
    assert own.column(f"SELECT {OWN_SCORE} FROM ratings WHERE note = 'Later.'") == [rows[0]["plain_language"]]


def test_keeping_is_compared_on_an_own_criterion_and_not_on_the_difficulty(own, tmp_path):
    rows = judges_sheet(own, tmp_path / "a.csv", sample=100)
    [(sound, easy)] = own.sql(
        "SELECT count_if(rule != 'low_plain_language'), count_if(rule = 'low_difficulty') FROM decisions"
    )
    mtqa.import_ratings(rewrite_sheet(tmp_path / "same.csv", rows), workspace=own.root)
    found = mtqa.align(own.root)
    assert easy
    assert (found.kept_by_people.count, found.kept_by_people.of) == (sound, sound)
    assert found.thresholds == "1/1/1, plain language 4"

    harsh = [row | {"plain_language": 1} if row["type"] == "ordering" else row for row in rows]
    mtqa.import_ratings(rewrite_sheet(tmp_path / "harsh.csv", harsh), workspace=own.root)
    found = mtqa.align(own.root)
    assert (found.kept_by_people.count, found.criteria[3].name) == (0, "plain_language")
    assert [row.type for row in found.by_type if row.exact["plain_language"] < 1] == ["ordering"]
    assert "Groups kept and dropped" in own.cli("align").output


def test_ratings_from_before_a_criterion_count_for_the_others_and_their_rater_is_asked_for_it(own, server, tmp_path):
    rows = judges_sheet(own, tmp_path / "a.csv")
    mtqa.import_ratings(old := rewrite_sheet(tmp_path / "old.csv", rows), workspace=own.root)
    before = mtqa.align(own.root)
    profile = write_profile(tmp_path, f"{DESIGN}{LATER}[alignment]\nsample = 2\nmin_agreement = 0.01\n")
    with pytest.raises(AlignmentError, match=r"0 of the 2 groups needed are fully rated \(.* 10 for length\)"):
        own.build(profile=profile)
    after = mtqa.align(own.root)
    assert [(c.name, c.people_mean) for c in after.criteria] == [(c.name, c.people_mean) for c in before.criteria]
    assert "Ratings without a score for length: 10." in " ".join(after.cautions)
    assert mtqa.import_ratings(old, workspace=own.root).unscored == {"length": 10}
    assert mtqa.export_ratings(tmp_path / "b.csv", workspace=own.root).incomplete == 10

    with visiting(own) as client:
        page = client.get("/rate", params={"rater": RATER}).text
        assert (page.count("Please score: length."), page.count(" checked")) == (5, 25)
        assert "It is &lt;b&gt;short" in page
        for row in rows:
            rating = {scale: row[scale] for scale in SCALES} | {"item_id": row["item_id"][2:], "rater": RATER}
            client.post("/ratings", json=rating | {"other_scores": {"length": 5}}).raise_for_status()
        assert "Thank you" in client.get("/rate", params={"rater": RATER}).text
        for scores in ({"length": 0}, {"brevity": 5}):
            assert client.post("/ratings", json=rating | {"other_scores": scores}).status_code == 400
    assert mtqa.import_ratings(old, workspace=own.root).same == 10
    own.build(profile=profile)
    assert [c.judge_with_people.comparisons for c in mtqa.align(own.root).criteria] == [10] * 5


def test_diff_names_a_changed_criterion_design_or_pairing_as_the_cause(own, server, tmp_path):
    def change(text, **options):
        own.build(profile=write_profile(tmp_path, text), **options)
        found = mtqa.diff(workspace=own.root)
        return {change.setting for change in found.changes}, {flip.cause for flip in found.flips}, found.regrouped_by

    judged = DESIGN.replace("understands every word", "understands most words")
    settings, causes, _ = change(judged)
    assert ("own criteria" in settings, causes) == (True, {"criteria"})
    settings, causes, _ = change(judged.replace("German", "French"))
    assert ("language" in settings, causes) == (True, {"design"})
    assert re.search(r"the design of the questions changed\n  song\d+ \| song\d+ \| song\d+\n", own.cli("diff").output)
    regrouped = judged.replace("tracks = 3", "tracks = 4") + '[pairing]\nprefer = "same_genre"\n'
    assert change(regrouped, keep=1)[2] == ["tracks in a question", "pairing", "keep"]
    [(unused,)] = own.sql("SELECT track_id FROM tracks ANTI JOIN captions USING (track_id) LIMIT 1")
    assert "With --keep 1, a build captions and uses only" in own.cli("explain", unused).output

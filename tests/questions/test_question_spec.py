"""A profile designs the questions. tests/pins holds the requests of one that designs nothing."""

import json
from collections import Counter

import pytest

import mtqa
from mtqa.engine.structured import strict_schema
from mtqa.errors import InputError
from mtqa.prompts import load_prompts
from mtqa.questions.brief import Brief
from mtqa.questions.instructions import instructions
from mtqa.questions.response_schemas import writer_reply
from mtqa.questions.unasked import prompt_warnings
from mtqa.questions.writing import read_questions
from mtqa.rules.abilities import design_fault, design_warnings
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.design import Design
from mtqa.schemas.profile import Profile, load_profile
from mtqa.schemas.question_spec import DEFAULT_SPEC
from tests.support.designs import OWN_DESIGN, write_profile

CRITERION = '\n[criteria.brevity]\nrubric = "It is short."\nmin_score = 3\n'
CHOICE = Design(questions={"types": ["multiple_choice"]}).question_spec


def loaded(folder, text):
    return load_profile(str(write_profile(folder, text)))


def read(spec, pair_id="pair", **fields):
    written = {"attributes": ["mood"], "question": "Which fits?", "reasoning": "Listen.", "claims": []} | fields
    return read_questions(spec, Brief(pair_id), json.dumps({"questions": dict.fromkeys(spec.forms, written)}))


def options(answer, *wrong):
    return {"answer": answer} | {f"wrong_option_{number}": text for number, text in enumerate(wrong, start=1)}


def test_a_profile_without_a_design_is_stored_as_before_and_adds_nothing_to_the_prompts(tmp_path):
    profile = loaded(tmp_path, 'extends = "paper"\n[questions]\ntracks = 2\nlanguage = "en"\n[thresholds]\n')
    assert {"questions", "criteria", "pairing"}.isdisjoint(profile.model_dump())
    assert profile.question_spec is DEFAULT_SPEC
    assert instructions({"compare": "Write."}, "compare", profile.question_spec) == "Write."


def test_a_design_survives_being_stored(tmp_path):
    profile = loaded(tmp_path, OWN_DESIGN)
    stored = Profile.model_validate_json(profile.model_dump_json())
    assert (stored, stored.question_spec) == (profile, profile.question_spec)
    assert stored.thresholds.describe() == "5/5/5, plain language 4"


def test_names_may_be_typed_as_people_say_them_and_a_definition_alone_adds_to_the_defaults(tmp_path):
    typed = '[questions]\ntypes = ["Multiple choice", "yes/no", "short-answer"]\nlanguage = "de"'
    spec = loaded(tmp_path, typed).question_spec
    assert (list(spec.forms), spec.language) == (["multiple_choice", "yes_no", "short_answer"], "German")
    added = '[question_types.Genre]\nform = "multiple choice"\ninstructions = "Ask."'
    added += '\n[attributes.groove]\ndescription = "Feel."'
    spec = loaded(tmp_path, added).question_spec
    assert (list(spec.forms), spec.attributes[-2:]) == ([*DEFAULT_SPEC.forms, "genre"], ("duration", "groove"))


def test_a_profile_may_change_one_key_of_a_criterion_that_it_inherits(tmp_path):
    write_profile(tmp_path, OWN_DESIGN, "base")
    profile = loaded(tmp_path, 'extends = "base.toml"\n[criteria.plain_language]\nmin_score = 2')
    assert (profile.thresholds.criteria, profile.questions.tracks) == ({"plain_language": 2}, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[questions]\ntypes = ["multiple_choise"]', "Did you mean multiple_choice?"),
        ('[questions]\nattributes = ["groove"]', "Define it under [attributes.NAME]"),
        ("[questions]\ntypes = []", "[questions] types must be a list that is not empty"),
        ("[questions]\ntracks = 6", "[questions] tracks must be at most 5"),
        ('[questions]\ntypes = ["ordering"]', "needs at least three tracks"),
        ('[questions]\nlanguage = "Germna"', "Did you mean German?"),
        ('[question_types.x]\nform = "yes_no"', "[question_types.x] instructions is missing"),
        ('[question_types.x]\nform = "essay"\ninstructions = "Ask."', "'pick_track'"),
        ('[question_types.sentence]\nform = "yes_no"', "is built in"),
        ('[question_types.x]\nform = "yes_no"\ninstructions = "Ask."\noptions = 3', "options is only for"),
        ('[question_types.copy]\nform = "yes_no"\ninstructions = "Ask."', "uses for something else"),
        ('[criteria.correctness]\nrubric = "Right."', "Set its minimum under [thresholds]"),
        ('[criteria."a;b"]\nrubric = "Right."', "cannot have the name"),
        ('[criteria.x]\nrubrik = "Right."', "Did you mean rubric?"),
        (f"{CRITERION}[thresholds]\nbrevity = 4", "[criteria.NAME] min_score"),
        ('[pairing]\nprefer = "hard"', "'same_genre' or 'similar'"),
        ("[thresholds]\ndifficulty = 7", "at most 5"),
        ("".join(f'[criteria.c{n}]\nrubric = "R."\n' for n in range(11)), "at most 10 criteria"),
    ],
)
def test_a_mistake_in_a_design_is_named_with_its_file(tmp_path, text, cause):
    with pytest.raises(InputError, match=r"own\.toml") as error:
        loaded(tmp_path, text)
    assert cause in str(error.value)
    assert "?." not in str(error.value)


def test_the_rules_refuse_or_warn_of_what_they_cannot_follow(tmp_path):
    fault = design_fault(loaded(tmp_path, OWN_DESIGN.replace("verified", "offline")))
    assert all(words in fault for words in ("type swings_most", "lists none of them", "criterion plain_language"))
    assert "not German" in design_fault(loaded(tmp_path, '[questions]\nlanguage = "German"'))
    partly = loaded(tmp_path, '[questions]\nattributes = ["tempo", "mood"]')
    assert design_fault(partly) is None
    assert [warning.endswith("not about mood.") for warning in design_warnings(partly)] == [True]


def test_the_answer_takes_each_slot_equally_often_wherever_the_writer_puts_it():
    written = (read(CHOICE, str(n), **options("Calm", "Wild", "Sad", "Glad")).questions[0] for n in range(400))
    slots = Counter(question.options.index(question.answer) for question in written)
    assert [80 <= slots[slot] <= 120 for slot in range(4)] == [True] * 4


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("calm.", "must all differ"),
        ("B) Sad", "without a letter"),
        ("None of the above", "shuffled"),
        ("Track C", "no Track C"),
    ],
)
def test_options_that_cannot_be_shuffled_are_sent_back(wrong, cause):
    with pytest.raises(BadReplyError, match=cause):
        read(CHOICE, **options("Calm", "Wild", "Glad", wrong))


@pytest.mark.parametrize("answer", ["Track C, Track A, Track B", "C < A < B", ["track c", "Track A", "B"]])
def test_an_ordering_is_read_in_its_usual_spellings(answer):
    spec = Design(questions={"types": ["ordering"], "tracks": 3}).question_spec
    assert read(spec, answer=answer).questions[0].answer == "Track C, Track A, Track B"
    questions = strict_schema(writer_reply(spec))["properties"]["questions"]["anyOf"][0]["properties"]
    assert len(questions["ordering"]["properties"]["answer"]["enum"]) == 6


def test_a_question_in_another_language_is_not_held_to_english_words(tmp_path):
    spec = Design(questions={"types": ["yes_no"], "language": "Japanese"}).question_spec
    [question] = read(spec, question="二曲とも同じ雰囲気ですか。", answer="no").questions
    prompts = load_prompts(tmp_path, ["compare", "compare_design", "judge", "judge_design"])
    assert question.language == "Japanese"
    assert all("in Japanese" in instructions(prompts, stage, spec) for stage in ("compare", "judge"))


def test_a_prompt_that_asks_for_more_than_the_design_names_the_key_to_use(tmp_path):
    prompts = load_prompts(tmp_path, ["compare", "judge"])
    assert [
        prompt_warnings(stage, text, spec) for stage, text in prompts.items() for spec in (DEFAULT_SPEC, CHOICE)
    ] == [[]] * 4
    [criterion] = prompt_warnings("judge", prompts["judge"].replace('"difficulty": n', '"clarity": n'), DEFAULT_SPEC)
    [choice] = prompt_warnings("compare", prompts["compare"] + "\nMake it multiple choice.", DEFAULT_SPEC)
    [in_prose] = prompt_warnings("judge", prompts["judge"] + "\nAdd a field called wit.", DEFAULT_SPEC)
    assert ("[criteria.clarity]" in criterion, "[criteria.wit]" in in_prose) == (True, True)
    assert '"multiple_choice" to [questions] types' in choice


def test_a_broken_template_is_named():
    with pytest.raises(InputError, match=r"prompts/compare_design\.md"):
        instructions({"compare": "Write.", "compare_design": "{% for %}"}, "compare", CHOICE)


@pytest.mark.slow
def test_a_profiles_design_reaches_the_writer_the_judge_and_the_views(workspace, server, library, tmp_path):
    summary = workspace.build(library, profile=write_profile(tmp_path))

    prompts = {call.stage: call.body["messages"][0]["content"] for call in server.calls}
    assert "Ask which track swings the most." in prompts["compare"]
    assert "How unevenly the eighth notes are played." in prompts["compare"]
    assert "without musical training" in prompts["judge"]
    rows = workspace.sql("SELECT type, track_ids, track_a, track_b, options, answer FROM benchmark")
    assert len(rows) == 5 * summary.kept > 0
    for kind, track_ids, track_a, track_b, own, answer in rows:
        assert (len(set(track_ids)), track_ids[:2]) == (3, [track_a, track_b])
        assert (len(own) == 4 and answer in own) if kind == "multiple_choice" else own is None
    scores = workspace.column("SELECT other_scores FROM verdicts")
    assert {name for own in scores for name in json.loads(own)} == {"plain_language"}

    [judge] = mtqa.check(workspace=workspace.root, judge=True, quiet=True).judges
    assert judge.caught["flipped_answer"].of > 0
    assert judge.questions_changed.of > 0


@pytest.mark.slow
def test_adding_a_criterion_pays_for_stage_4_alone_and_thresholds_are_free(workspace, server, library, tmp_path):
    profile = write_profile(tmp_path, 'extends = "paper"')
    pairs = workspace.build(library, profile=profile).pairs
    server.take_counts()

    def script(call):
        top = dict.fromkeys(("correctness", "comparative_validity", "reasoning_quality"), 5)
        own = {"brevity": 2 + call.number % 2, "difficulty": 2 + call.number % 4 // 2}
        return call.says({kind: scores | top | own for kind, scores in call.reply.items()})

    server.script = script
    write_profile(tmp_path, 'extends = "paper"' + CRITERION)
    assert workspace.build().rules == {"low_brevity": pairs // 2}
    assert server.take_counts() == {"judge": pairs}

    write_profile(tmp_path, 'extends = "paper"' + CRITERION.replace("3", "2") + "[thresholds]\ndifficulty = 3")
    assert workspace.build().rules == {"low_difficulty": pairs // 2}
    assert workspace.cli("refilter", "--min-difficulty", 1).exit_code == 0
    assert workspace.build().kept == pairs
    assert mtqa.refilter(workspace.root, min_criterion="brevity=3").rules == {"low_brevity": pairs // 2}
    assert mtqa.refilter(workspace.root, reset=True).rules == {"low_difficulty": pairs // 2}
    assert "Did you mean brevity?" in workspace.cli("refilter", "--min-criterion", "brevty=3").stderr
    assert server.take_counts() == {}


@pytest.mark.slow
def test_fields_that_nobody_asked_for_name_the_key_of_the_profile_that_would_keep_them(workspace, server, library):
    def script(call):
        if call.stage == "compare":
            questions = call.reply["questions"]
            more = {"yes_no": questions["yes_no"] | {"options": ["a", "b"]}, "riddle": questions["yes_no"]}
            return call.says(call.reply | {"questions": questions | more})
        if call.stage == "judge":
            return call.says({kind: scores | {"clarity": 2} for kind, scores in call.reply.items()})
        return None

    server.script = script
    for _ in ("paid", "cached"):
        assert workspace.build(library, profile="paper").kept
        options_, riddle, clarity = workspace.column(
            "SELECT message FROM warnings WHERE 'not asked' IN message ORDER BY stage, 1"
        )
        assert '"multiple_choice" to [questions] types' in options_
        assert "[question_types.riddle]" in riddle
        assert "[criteria.clarity]" in clarity

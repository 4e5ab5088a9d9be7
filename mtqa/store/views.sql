-- Replaced whenever the store is opened for writing, so a new column needs no migration.

CREATE OR REPLACE VIEW current_run AS
SELECT * FROM runs WHERE recipe = 'comparative' AND state = 'finished' AND NOT is_trial ORDER BY run_id DESC LIMIT 1;

CREATE OR REPLACE VIEW current_artifacts AS
SELECT stage, subject, maker, call_id, body
FROM run_artifacts JOIN artifacts USING (artifact_id)
WHERE run_id = (SELECT run_id FROM current_run);

CREATE OR REPLACE VIEW measurements AS
SELECT
    subject AS track_id,
    (body ->> 'bpm')::DOUBLE AS bpm,
    body ->> 'key' AS key,
    (body ->> 'loudness_lufs')::DOUBLE AS loudness_lufs,
    (body ->> 'loudness_range_lu')::DOUBLE AS loudness_range_lu,
    (body ->> 'brightness_hz')::DOUBLE AS brightness_hz,
    (body ->> 'bass_share')::DOUBLE AS bass_share,
    (body ->> 'onsets_per_second')::DOUBLE AS onsets_per_second,
    (body ->> 'duration')::DOUBLE AS duration,
    body -> 'halves' AS halves,
    has_voice,
    language,
    coalesce(body ->> 'mix_loudness_lufs', body ->> 'loudness_lufs')::DOUBLE AS mix_loudness_lufs,
    coalesce((body ->> 'has_opposed_channels')::BOOLEAN, false) AS has_opposed_channels
FROM current_artifacts LEFT JOIN (
    SELECT
        subject,
        (body ->> '$.ears.singing.sounds.vocals.is_present')::BOOLEAN AS has_voice,
        body ->> '$.ears.singing.languages[0]' AS language
    FROM current_artifacts WHERE stage = 'observe'
) USING (subject)
WHERE stage = 'measure';

CREATE OR REPLACE VIEW tracks AS
SELECT
    track_id,
    body ->> 'name' AS name,
    body ->> 'path' AS path,
    duration,
    body ->> 'genre' AS genre,
    body ->> 'artist' AS artist,
    body ->> 'licence' AS licence,
    body ->> 'title' AS title,
    body ->> 'url' AS url,
    body ->> 'library' AS library,
    body ->> 'source_id' AS source_id,
    body ->> '$.tags[*]' AS tags,
    body -> 'licence_statements' AS licence_statements,
    split
FROM current_artifacts
JOIN measurements ON subject = track_id
LEFT JOIN (SELECT subject AS track_id, body ->> 'name' AS split FROM current_artifacts WHERE stage = 'split') USING (track_id)
WHERE stage = 'scan';

CREATE OR REPLACE VIEW captions AS
SELECT
    subject AS track_id,
    body ->> 'caption' AS caption,
    maker AS source,
    (body ->> 'heard_seconds')::DOUBLE AS heard_seconds,
    (body ->> 'is_cut_off')::BOOLEAN AS is_cut_off,
    call_id,
    checkpoint_commit,
    corrected_caption
FROM current_artifacts LEFT JOIN (
    SELECT call_id, try(response ->> 'commit') AS checkpoint_commit FROM calls WHERE stage = 'caption'
) USING (call_id) LEFT JOIN (
    SELECT subject, nullif(body ->> 'caption', '') AS corrected_caption FROM current_artifacts WHERE stage = 'correct'
) USING (subject)
WHERE stage = 'caption';

CREATE OR REPLACE VIEW track_qa AS
SELECT
    subject AS track_id,
    item ->> 'question' AS question,
    item ->> 'answer' AS answer,
    item ->> 'attribute' AS attribute,
    maker AS writer,
    call_id
FROM (SELECT *, unnest(json_extract(body, '$.items[*]')) AS item FROM current_artifacts WHERE stage = 'track_qa');

CREATE OR REPLACE VIEW pairs AS
SELECT
    subject AS pair_id,
    body ->> 'track_a' AS track_a,
    body ->> 'track_b' AS track_b,
    [track_a, track_b] || (body ->> '$.more_tracks[*]') AS track_ids
FROM current_artifacts WHERE stage = 'pair';

CREATE OR REPLACE VIEW questions AS
SELECT
    item ->> 'item_id' AS item_id,
    subject AS pair_id,
    item ->> 'type' AS type,
    item ->> '$.attributes[0]' AS attribute,
    item ->> 'question' AS question,
    item ->> 'answer' AS answer,
    item ->> 'reasoning' AS reasoning,
    item ->> '$.attributes[*]' AS attributes,
    item -> 'claims' AS claims,
    maker AS writer,
    call_id,
    coalesce(levels[place], 'unchecked') AS evidence,
    track_ids,
    if(json_exists(item, '$.options'), item ->> '$.options[*]', NULL) AS options,
    item ->> 'mended_from' AS mended_from
FROM (
    SELECT *, unnest(items) AS item, generate_subscripts(items, 1) AS place
    FROM (SELECT subject, maker, call_id, json_extract(body, '$.questions[*]') AS items FROM current_artifacts WHERE stage = 'compare')
) LEFT JOIN (
    SELECT subject, body ->> '$.questions[*].evidence' AS levels FROM current_artifacts WHERE stage = 'check'
) USING (subject) LEFT JOIN (SELECT pair_id AS subject, track_ids FROM pairs) USING (subject);

CREATE OR REPLACE VIEW verdicts AS
SELECT
    item ->> 'item_id' AS item_id,
    (item ->> 'correctness')::INTEGER AS correctness,
    (item ->> 'comparative_validity')::INTEGER AS comparative_validity,
    (item ->> 'reasoning_quality')::INTEGER AS reasoning_quality,
    (item ->> 'difficulty')::INTEGER AS difficulty,
    item ->> 'rationale' AS rationale,
    maker AS judge,
    call_id,
    item -> 'other_scores' AS other_scores
FROM (SELECT *, unnest(json_extract(body, '$.verdicts[*]')) AS item FROM current_artifacts WHERE stage = 'judge');

CREATE OR REPLACE VIEW other_verdicts AS
SELECT
    item ->> 'item_id' AS item_id,
    (item ->> 'correctness')::INTEGER AS correctness,
    (item ->> 'comparative_validity')::INTEGER AS comparative_validity,
    (item ->> 'reasoning_quality')::INTEGER AS reasoning_quality,
    (item ->> 'difficulty')::INTEGER AS difficulty,
    item ->> 'rationale' AS rationale,
    maker AS judge,
    call_id,
    item -> 'other_scores' AS other_scores
FROM (
    SELECT *, unnest(json_extract(body, '$.verdicts[*]')) AS item FROM current_artifacts WHERE starts_with(stage, 'judge_')
);

CREATE OR REPLACE VIEW caption_checks AS
SELECT
    subject AS track_id,
    found ->> 'measure' AS measure,
    found ->> 'stated' AS stated,
    found ->> 'measured' AS measured,
    found ->> 'status' AS status,
    found ->> 'why' AS why,
    coalesce(found ->> 'ear', 'measurements') AS ear
FROM (SELECT *, unnest(json_extract(body, '$.findings[*]')) AS found FROM current_artifacts WHERE stage = 'caption_check');

CREATE OR REPLACE MACRO checks_of(list) AS TABLE
SELECT subject AS pair_id, item ->> 'type' AS type, unnest(json_extract(item, '$.' || list || '[*]')) AS found
FROM (SELECT subject, unnest(json_extract(body, '$.questions[*]')) AS item FROM current_artifacts WHERE stage = 'check');

CREATE OR REPLACE VIEW claim_checks AS
SELECT
    pair_id,
    type,
    found ->> 'measure' AS measure,
    found ->> 'stated' AS stated,
    found ->> 'measured' AS measured,
    found ->> 'status' AS status,
    found ->> 'why' AS why,
    coalesce(found ->> 'ear', 'measurements') AS ear
FROM checks_of('findings');

CREATE OR REPLACE VIEW flags AS
SELECT pair_id, type, found ->> 'rule' AS rule, found ->> 'reason' AS reason FROM checks_of('flags');

-- A draft with all its scores is also a rating, of the same time. A later draft therefore takes a rating back.
CREATE OR REPLACE MACRO standing_entries() AS TABLE
SELECT entry_id, is_rating FROM (
    SELECT entry_id, made_at, item_id, rater, true AS is_rating FROM rating_log
    UNION ALL SELECT entry_id, made_at, item_id, rater, false FROM draft_log
)
QUALIFY row_number() OVER (PARTITION BY item_id, lower(rater) ORDER BY made_at DESC, is_rating DESC, entry_id DESC) = 1;

CREATE OR REPLACE VIEW ratings AS
FROM rating_log WHERE entry_id IN (SELECT entry_id FROM standing_entries() WHERE is_rating);

CREATE OR REPLACE VIEW drafts AS
FROM draft_log WHERE entry_id IN (SELECT entry_id FROM standing_entries() WHERE NOT is_rating);

CREATE OR REPLACE VIEW overrides AS
FROM override_log
QUALIFY row_number() OVER (PARTITION BY pair_id ORDER BY made_at DESC, entry_id DESC) = 1 AND outcome IS NOT NULL;

CREATE OR REPLACE VIEW mends AS
FROM mend_log
QUALIFY row_number() OVER (PARTITION BY item_id ORDER BY made_at DESC, entry_id DESC) = 1 AND action != 'undo';

-- A drop holds whatever the pair's questions become. A keep vouches only for the questions that the person saw.
CREATE OR REPLACE MACRO overrides_of(run) AS TABLE
FROM overrides LEFT JOIN (
    SELECT subject AS pair_id, body ->> '$.questions[*].item_id' AS written_ids
    FROM run_artifacts JOIN artifacts USING (artifact_id)
    WHERE run_id = run AND stage = 'compare' AND subject IN (SELECT pair_id FROM overrides)
) USING (pair_id)
WHERE outcome = 'rejected' OR (len(written_ids) > 0 AND list_has_all(string_split(item_ids, ' '), written_ids));

CREATE OR REPLACE MACRO decisions_of(run) AS TABLE
WITH
    decided AS (
        SELECT
            subject AS pair_id,
            body ->> 'outcome' AS filter_outcome,
            body ->> 'reason' AS filter_reason,
            body ->> 'rule' AS filter_rule
        FROM run_artifacts JOIN artifacts USING (artifact_id) WHERE run_id = run AND stage = 'filter'
    )
SELECT
    pair_id,
    coalesce(outcome, filter_outcome) AS outcome,
    coalesce(note, filter_reason) AS reason,
    if(person IS NULL, filter_rule, 'override') AS rule,
    filter_outcome,
    filter_reason,
    filter_rule,
    person AS overridden_by
FROM decided LEFT JOIN overrides_of(run) USING (pair_id);

CREATE OR REPLACE VIEW decisions AS FROM decisions_of((SELECT run_id FROM current_run));

CREATE OR REPLACE VIEW benchmark AS
SELECT
    questions.* EXCLUDE (evidence, track_ids, options, mended_from),
    track_a, track_b, evidence, pairs.track_ids, options, mended_from
FROM questions JOIN pairs USING (pair_id) JOIN decisions USING (pair_id) WHERE outcome = 'kept';

CREATE OR REPLACE VIEW problems AS
SELECT subject, stage, message FROM run_notes WHERE kind = 'problem' AND run_id = (SELECT run_id FROM current_run);

CREATE OR REPLACE VIEW warnings AS
SELECT stage, message FROM run_notes WHERE kind = 'warning' AND run_id = (SELECT run_id FROM current_run);

CREATE OR REPLACE VIEW latest_entrants AS
SELECT key, subject AS name, max(run_id) AS run_id
FROM run_artifacts JOIN runs USING (run_id) WHERE stage = 'entrant' AND state = 'finished' GROUP BY ALL;

CREATE OR REPLACE VIEW predictions AS
SELECT
    latest.key AS benchmark,
    name AS model,
    subject AS item_id,
    body ->> '$.item.pair_id' AS pair_id,
    body ->> '$.item.type' AS type,
    body ->> '$.item.question' AS question,
    body ->> '$.item.answer' AS answer,
    body ->> 'text' AS prediction,
    body ->> 'chosen' AS chosen,
    (body ->> '$.is_right.fair')::BOOLEAN AS is_right,
    (body ->> '$.hearings[0].heard')::DOUBLE AS heard_a,
    (body ->> '$.hearings[1].heard')::DOUBLE AS heard_b,
    body -> 'grades' AS grades,
    [body ->> '$.item.track_a', body ->> '$.item.track_b'] || (body ->> '$.item.more_tracks[*]') AS track_ids,
    if(json_exists(body, '$.item.options'), body ->> '$.item.options[*]', NULL) AS options,
    (body ->> '$.hearings[*].heard')::DOUBLE[] AS heard_seconds,
    if(json_exists(body, '$.rotations'), body ->> '$.rotations[*]', NULL) AS rotated_predictions,
    (body ->> '$.is_right_rotated.fair')::BOOLEAN AS is_right_rotated
FROM latest_entrants latest
JOIN run_artifacts ON run_artifacts.run_id = latest.run_id AND stage = 'marks ' || name
JOIN artifacts USING (artifact_id);

-- The other recipes.

CREATE OR REPLACE MACRO dataset_of(wanted) AS
(SELECT max(run_id) FROM runs WHERE recipe = wanted AND state = 'finished' AND NOT is_trial);

CREATE OR REPLACE MACRO made_in(run, wanted) AS TABLE
SELECT subject, maker, body FROM run_artifacts JOIN artifacts USING (artifact_id) WHERE run_id = run AND stage = wanted;

CREATE OR REPLACE MACRO catalogue_of(run) AS TABLE
SELECT unnest(found) FROM (
    SELECT unnest(from_json(body -> 'rows', '[{
        "clip_id": "VARCHAR", "corpus": "VARCHAR", "song": "VARCHAR", "name": "VARCHAR", "family": "VARCHAR",
        "section": "INTEGER", "edge": "VARCHAR", "label": "VARCHAR", "is_annotated": "BOOLEAN", "stem": "VARCHAR",
        "sources": ["VARCHAR"], "start": "DOUBLE", "end": "DOUBLE", "gain_db": "DOUBLE", "share_db": "DOUBLE",
        "rms_db": "DOUBLE", "peak_db": "DOUBLE", "kinds": ["VARCHAR"],
        "bpm": "DOUBLE", "key": "VARCHAR", "artist": "VARCHAR", "genres": ["VARCHAR"], "instruments": ["VARCHAR"]
    }]')) AS found
    FROM made_in(run, 'catalogue')
);

CREATE OR REPLACE VIEW catalogue AS FROM catalogue_of(dataset_of('relations'));

CREATE OR REPLACE VIEW relation_items AS
SELECT
    subject AS item_id,
    body ->> 'relation' AS relation,
    body ->> 'form' AS form,
    body ->> 'question' AS question,
    body ->> 'answer' AS answer,
    body ->> '$.clips[*].clip_id' AS clip_ids,
    outcome
FROM made_in(dataset_of('relations'), 'item') JOIN decisions_of(dataset_of('relations')) ON pair_id = subject;

CREATE OR REPLACE VIEW queries AS
SELECT DISTINCT ON (pair_id)
    pair_id AS query_id, body ->> 'text' AS query, body ->> 'style' AS style, body -> 'conditions' AS conditions, outcome
FROM made_in(dataset_of('retrieval'), 'query')
JOIN decisions_of(dataset_of('retrieval')) ON pair_id = (body ->> 'query_id');

CREATE OR REPLACE VIEW qrels AS
SELECT
    split_part(subject, ':', 1) AS query_id,
    split_part(subject, ':', 2) AS clip_id,
    (body ->> 'grade')::INTEGER AS grade,
    body ->> 'reason' AS reason,
    maker
FROM made_in(dataset_of('retrieval'), 'relevance');

CREATE OR REPLACE VIEW grades AS
FROM grade_log
QUALIFY row_number() OVER (PARTITION BY query_id, clip_id, lower(rater) ORDER BY made_at DESC, entry_id DESC) = 1;

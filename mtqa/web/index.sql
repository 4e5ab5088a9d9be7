-- Copy what the page filters and counts from the store's JSON into tables in memory. words.sql adds the texts.

ATTACH ':memory:' AS page;

CREATE TABLE page.tracks AS SELECT track_id, name, coalesce(lower(genre), 'no genre') AS genre FROM tracks;

CREATE TABLE page.pairs AS
SELECT
    pair_id,
    track_ids,
    pair_id IN (SELECT subject FROM current_artifacts WHERE stage = 'judge') AS is_judged,
    pair_id IN (SELECT subject FROM current_artifacts WHERE stage = 'written') AS is_mended
FROM pairs;

CREATE TABLE page.members AS
SELECT pair_id, track_id, place, name, genre
FROM (SELECT pair_id, unnest(track_ids) AS track_id, generate_subscripts(track_ids, 1) AS place FROM page.pairs)
JOIN page.tracks USING (track_id);

-- The views `questions` and `verdicts` have the same, but parse a question's JSON again for each column.
CREATE TABLE page.items AS
WITH
    written AS (
        SELECT subject AS pair_id, from_json(body, '{"questions": [{
            "item_id": "VARCHAR", "type": "VARCHAR", "attributes": ["VARCHAR"], "question": "VARCHAR", "mended_from": "VARCHAR"
        }]}').questions AS items
        FROM current_artifacts WHERE stage = 'compare'
    ),
    checked AS (
        SELECT subject AS pair_id, body ->> '$.questions[*].evidence' AS levels FROM current_artifacts WHERE stage = 'check'
    ),
    judged AS (
        SELECT unnest(from_json(body, '{"verdicts": [{
            "item_id": "VARCHAR", "correctness": "INTEGER", "comparative_validity": "INTEGER",
            "reasoning_quality": "INTEGER", "difficulty": "INTEGER", "other_scores": "MAP(VARCHAR, INTEGER)"
        }]}').verdicts) AS verdict
        FROM current_artifacts WHERE stage = 'judge'
    )
SELECT
    pair_id,
    item.item_id,
    item.type,
    item.attributes,
    item.question,
    item.mended_from IS NOT NULL AS is_changed,
    coalesce(levels[place], 'unchecked') AS evidence,
    verdict.* EXCLUDE (item_id)
FROM (SELECT pair_id, unnest(items) AS item, generate_subscripts(items, 1) AS place FROM written)
LEFT JOIN checked USING (pair_id)
LEFT JOIN judged ON verdict.item_id = item.item_id;

CREATE TABLE page.flags AS SELECT pair_id, type, rule, reason FROM flags;

-- People add to these while the page is open, so they are not copied.
CREATE OR REPLACE TEMP VIEW rater_remarks AS
SELECT pair_id, cannot_rate, plain(note) AS words
FROM (SELECT pair_id, note, cannot_rate FROM drafts UNION ALL SELECT pair_id, note, false FROM ratings)
WHERE cannot_rate OR note != '';

CREATE TABLE page.doubted AS SELECT DISTINCT pair_id FROM page.items WHERE evidence = 'doubted';

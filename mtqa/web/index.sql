-- Copy what the page searches and counts from the store's JSON into tables in memory.
-- Each `words` column is in lower case and without accents, for searching.

ATTACH ':memory:' AS page;

CREATE TABLE page.tracks AS
SELECT
    track_id,
    name,
    coalesce(lower(genre), 'no genre') AS genre,
    strip_accents(lower(concat_ws(' ', track_id, name, title, artist, genre, caption))) AS words
FROM tracks LEFT JOIN captions USING (track_id);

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

CREATE TABLE page.items AS
SELECT
    pair_id,
    item_id,
    type,
    attributes,
    question,
    mended_from IS NOT NULL AS is_changed,
    evidence,
    correctness,
    comparative_validity,
    reasoning_quality,
    difficulty,
    other_scores::MAP(VARCHAR, INTEGER) AS other_scores,
    strip_accents(lower(concat_ws(' ', item_id, question, array_to_string(options, ' '), answer, reasoning, rationale))) AS words
FROM questions LEFT JOIN verdicts USING (item_id);

CREATE TABLE page.flags AS SELECT DISTINCT pair_id, rule FROM flags;

CREATE TABLE page.doubted AS SELECT DISTINCT pair_id FROM page.items WHERE evidence = 'doubted';

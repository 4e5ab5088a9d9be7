-- Copy what the page searches and counts from the store's JSON into tables in memory.
-- Each `words` column holds the text to search, as the macros of words.py prepare it.

ATTACH ':memory:' AS page;

CREATE TABLE page.tracks AS
SELECT
    track_id,
    name,
    coalesce(lower(genre), 'no genre') AS genre,
    concat_ws(chr(10), names_of([name, parse_filename(path), title, artist]), words_of([track_id, genre, caption])) AS words,
    plain(path) AS path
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
    words_of([item_id, question, answer, reasoning, rationale] || coalesce(options, [])) AS words
FROM questions LEFT JOIN verdicts USING (item_id);

CREATE TABLE page.flags AS SELECT pair_id, type, rule, words_of([rule, reason]) AS words FROM flags;

-- People add to these while the page is open, so they are not copied.
CREATE OR REPLACE TEMP VIEW rater_remarks AS
SELECT pair_id, cannot_rate, plain(note) AS words
FROM (SELECT pair_id, note, cannot_rate FROM drafts UNION ALL SELECT pair_id, note, false FROM ratings)
WHERE cannot_rate OR note != '';

CREATE TABLE page.doubted AS SELECT DISTINCT pair_id FROM page.items WHERE evidence = 'doubted';

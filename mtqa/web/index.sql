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
SELECT pair_id, track_a, track_b, a.name AS name_a, b.name AS name_b, a.genre AS genre_a, b.genre AS genre_b
FROM pairs JOIN page.tracks a ON a.track_id = track_a JOIN page.tracks b ON b.track_id = track_b;

CREATE TABLE page.items AS
SELECT
    pair_id,
    type,
    list_position(['yes_no', 'short_answer', 'sentence'], type) AS position,
    attributes,
    question,
    evidence,
    correctness,
    comparative_validity,
    reasoning_quality,
    difficulty,
    strip_accents(lower(concat_ws(' ', item_id, question, answer, reasoning, rationale))) AS words
FROM questions LEFT JOIN verdicts USING (item_id);

CREATE TABLE page.flags AS SELECT DISTINCT pair_id, rule FROM flags;

CREATE TABLE page.doubted AS SELECT DISTINCT pair_id FROM page.items WHERE evidence = 'doubted';

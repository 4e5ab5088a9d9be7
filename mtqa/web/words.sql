-- Copy the texts that a search looks in, as the macros of words.py prepare them. This takes longer than index.sql.

CREATE OR REPLACE TABLE page.track_words AS
SELECT
    track_id,
    concat_ws(chr(10), names_of([name, parse_filename(path), title, artist]), words_of([track_id, genre, caption])) AS words,
    plain(path) AS path
FROM tracks LEFT JOIN captions USING (track_id);

CREATE OR REPLACE TABLE page.item_words AS
SELECT item_id, words_of([item_id, question, answer, reasoning, rationale] || coalesce(options, [])) AS words
FROM questions LEFT JOIN verdicts USING (item_id);

CREATE OR REPLACE TABLE page.flag_words AS SELECT pair_id, type, words_of([rule, reason]) AS words FROM page.flags;

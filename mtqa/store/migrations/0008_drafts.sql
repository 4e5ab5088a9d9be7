-- Each state of a rating while it is entered on the Rate page. Rows are only ever added: the latest stands.
-- `scores` and `entered_at` are JSON objects. The second gives the time at which each field was last entered.

CREATE TABLE draft_log (
    entry_id VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL,
    item_id VARCHAR NOT NULL,
    pair_id VARCHAR NOT NULL,
    rater VARCHAR NOT NULL,
    scores JSON NOT NULL,
    note VARCHAR NOT NULL,
    cannot_rate BOOLEAN NOT NULL,
    entered_at JSON NOT NULL
);

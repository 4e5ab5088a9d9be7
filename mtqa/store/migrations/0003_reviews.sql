-- What people said of questions and of decisions. Rows are only ever added: the latest stands.

CREATE TABLE rating_log (
    entry_id VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL,
    item_id VARCHAR NOT NULL,
    pair_id VARCHAR NOT NULL,
    rater VARCHAR NOT NULL,
    correctness INTEGER NOT NULL,
    comparative_validity INTEGER NOT NULL,
    reasoning_quality INTEGER NOT NULL,
    difficulty INTEGER NOT NULL,
    note VARCHAR NOT NULL,
    source VARCHAR NOT NULL
);

CREATE TABLE override_log (
    entry_id VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL,
    pair_id VARCHAR NOT NULL,
    item_ids VARCHAR NOT NULL,
    outcome VARCHAR,
    person VARCHAR NOT NULL,
    note VARCHAR NOT NULL
);

CREATE TABLE rater_log (
    entry_id VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL,
    rater VARCHAR NOT NULL,
    is_counted BOOLEAN NOT NULL
);

ALTER TABLE runs ADD COLUMN refiltered_from INTEGER;

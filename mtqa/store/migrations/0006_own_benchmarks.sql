-- How a track's partners were chosen. NULL stands for pairs of different genres.

ALTER TABLE partners ADD COLUMN method VARCHAR;

-- A rater's scores on the criteria that a profile defines, as a JSON object.

ALTER TABLE rating_log ADD COLUMN other_scores JSON;

-- How people changed or dropped single questions. Rows are only ever added: the latest on a question stands.

CREATE TABLE mend_log (
    entry_id VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL,
    item_id VARCHAR NOT NULL,
    pair_id VARCHAR NOT NULL,
    type VARCHAR NOT NULL,
    action VARCHAR NOT NULL,
    mended_id VARCHAR,
    question VARCHAR,
    answer VARCHAR,
    options VARCHAR[],
    reasoning VARCHAR,
    attributes VARCHAR[],
    claims JSON,
    person VARCHAR NOT NULL,
    note VARCHAR NOT NULL
);

ALTER TABLE runs ADD COLUMN is_mend BOOLEAN;

-- Like a track's partners, its split is chosen once for each seed.

CREATE TABLE track_splits (
    seed BIGINT NOT NULL,
    track_id VARCHAR NOT NULL,
    split VARCHAR NOT NULL
);

-- People's grades of clips for queries. Rows are only ever added: the latest stands.

CREATE TABLE grade_log (
    entry_id VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL,
    query_id VARCHAR NOT NULL,
    clip_id VARCHAR NOT NULL,
    rater VARCHAR NOT NULL,
    grade INTEGER NOT NULL,
    source VARCHAR NOT NULL
);

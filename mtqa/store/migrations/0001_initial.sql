-- What was computed, under the hash of all that produced it. Rows are only ever added.

CREATE TABLE templates (
    template_id VARCHAR NOT NULL,
    provider VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    body JSON NOT NULL
);

CREATE TABLE calls (
    call_id BIGINT NOT NULL,
    key VARCHAR NOT NULL,
    template_id VARCHAR NOT NULL,
    run_id INTEGER NOT NULL,
    stage VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    called_at TIMESTAMP NOT NULL,
    messages JSON NOT NULL,
    response VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    reason VARCHAR,
    input_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    reasoning_tokens BIGINT NOT NULL
);

CREATE TABLE artifacts (
    artifact_id VARCHAR NOT NULL,
    body JSON NOT NULL
);

CREATE TABLE results (
    key VARCHAR NOT NULL,
    stage VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    artifact_id VARCHAR,
    error VARCHAR
);

CREATE TABLE partners (
    seed BIGINT NOT NULL,
    track_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    partner_id VARCHAR NOT NULL
);

-- What each run used.

CREATE TABLE runs (
    run_id INTEGER NOT NULL,
    recipe VARCHAR NOT NULL,
    state VARCHAR NOT NULL,
    is_trial BOOLEAN NOT NULL,
    started_at TIMESTAMP NOT NULL,
    ended_at TIMESTAMP,
    version VARCHAR NOT NULL,
    settings JSON NOT NULL,
    profile JSON NOT NULL
);

CREATE TABLE run_artifacts (
    run_id INTEGER NOT NULL,
    stage VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    artifact_id VARCHAR NOT NULL,
    maker VARCHAR,
    key VARCHAR,
    call_id BIGINT,
    is_cached BOOLEAN NOT NULL
);

CREATE TABLE run_notes (
    run_id INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    stage VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    message VARCHAR NOT NULL
);

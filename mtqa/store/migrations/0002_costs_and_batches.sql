-- What each call cost, and the batches that were handed to a server.

ALTER TABLE calls ADD COLUMN audio_tokens BIGINT DEFAULT 0;
ALTER TABLE calls ADD COLUMN cost_usd DOUBLE;
ALTER TABLE calls ADD COLUMN most_usd DOUBLE;
ALTER TABLE calls ADD COLUMN batch_id VARCHAR;

UPDATE calls
SET audio_tokens = coalesce(try((response ->> '$.usage.prompt_tokens_details.audio_tokens')::BIGINT), 0)
WHERE stage = 'caption' AND status != 'error';

UPDATE calls SET cost_usd = 0
WHERE status != 'error' AND template_id IN (SELECT template_id FROM templates WHERE provider = 'transformers');

CREATE TABLE batches (
    name VARCHAR NOT NULL,
    run_id INTEGER NOT NULL,
    stage VARCHAR NOT NULL,
    template_id VARCHAR NOT NULL,
    requests INTEGER NOT NULL,
    most_usd DOUBLE NOT NULL,
    input_file_id VARCHAR NOT NULL,
    submitted_at TIMESTAMP NOT NULL,
    batch_id VARCHAR,
    ending VARCHAR
);

CREATE TABLE batch_requests (
    name VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    messages JSON NOT NULL
);

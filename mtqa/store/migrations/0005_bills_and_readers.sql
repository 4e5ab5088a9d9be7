-- All that a server says of a call's bill, and the cap that its reply had.
-- A call whose `is_partial` is NULL has not been counted by this format's rules yet; store/recount.py does that.

ALTER TABLE calls ADD COLUMN cache_write_tokens BIGINT DEFAULT 0;
ALTER TABLE calls ADD COLUMN stated_usd DOUBLE;
ALTER TABLE calls ADD COLUMN is_partial BOOLEAN;
ALTER TABLE calls ADD COLUMN token_cap BIGINT;

-- Which rules read each run's libraries. Runs without `audio_dirs` in their settings inferred no tags at all.

ALTER TABLE runs ADD COLUMN reader INTEGER;

UPDATE runs SET reader = json_exists(settings, '$.audio_dirs')::INTEGER;

-- How a track's partners were chosen. NULL stands for pairs of different genres.

ALTER TABLE partners ADD COLUMN method VARCHAR;

-- A rater's scores on the criteria that a profile defines, as a JSON object.

ALTER TABLE rating_log ADD COLUMN other_scores JSON;

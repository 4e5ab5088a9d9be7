-- These macros prepare both the typed words and the stored text, so that the page's searches ignore their spelling.

-- Lower case without accents. Letters such as ø and ß have no accent to strip, and get their usual plain spelling.
-- An underscore counts as a space, as in the names of files and rules.
CREATE OR REPLACE TEMP MACRO plain(text) AS
replace(replace(replace(replace(
    translate(regexp_replace(strip_accents(lower(text)), '[\s\x{a0}_]+', ' ', 'g'), 'øłđðħıŧς’‘‐‑–—', 'olddhitσ''''----'),
'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe'), 'þ', 'th');

-- One field on each line, so that a phrase does not run from one into the next.
CREATE OR REPLACE TEMP MACRO words_of(fields) AS
coalesce(array_to_string([plain(field) FOR field IN fields], chr(10)), '');

-- A name is also found as German and the Nordic languages spell it without accents, as in "Soeren" and "Mueller".
CREATE OR REPLACE TEMP MACRO spelt_out(text) AS
replace(replace(replace(replace(replace(nfc_normalize(lower(text)), 'ä', 'ae'), 'ö', 'oe'), 'ø', 'oe'), 'ü', 'ue'), 'å', 'aa');

CREATE OR REPLACE TEMP MACRO names_of(names) AS words_of(names || [spelt_out(name) FOR name IN names]);

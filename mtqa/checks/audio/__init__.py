"""Each file here is an ear: a source of evidence on the audio, which a profile turns on with [checks.NAME]."""

"""The checks against the audio and against shortcuts, and the test of the judge. docs/checks.md has the methods."""

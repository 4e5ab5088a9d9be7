"""Each file here defines one export format."""

"""Each file here holds one check that runs on every pair's questions. `mtqa.checks.check` defines a check."""

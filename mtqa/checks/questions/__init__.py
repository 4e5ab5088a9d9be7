"""The checks that run on each pair's questions, one file each. `mtqa.checks.check` describes their record."""

"""The kinds of benchmark that mtqa builds, one file each. `mtqa.schemas.recipe` describes their record."""

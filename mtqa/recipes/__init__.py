"""Each file here defines one kind of benchmark that mtqa builds. `mtqa.schemas.recipe` describes the fields."""

"""Finding and reading plates in one frame."""

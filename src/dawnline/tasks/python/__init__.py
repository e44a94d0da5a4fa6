"""The `python` task type."""

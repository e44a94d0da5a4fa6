"""The `http` task type."""

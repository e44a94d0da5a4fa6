"""What the console's editor does: saves, checks, tests and publishes drafts."""

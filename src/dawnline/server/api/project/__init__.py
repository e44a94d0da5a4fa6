"""Routes for workflows, drafts and streams."""

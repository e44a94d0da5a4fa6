"""Routes of workflows, drafts and streams."""

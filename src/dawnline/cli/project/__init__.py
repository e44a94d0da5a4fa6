"""Commands for a project's files and its published workflows."""

"""Commands on a project's files and on what is published."""

"""A project's files: reading, checking, editing and exporting them."""

"""Reads and edits YAML, and keeps the position of every value."""

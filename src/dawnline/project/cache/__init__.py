"""Remembers the result of the last check, so that unchanged files are not parsed again."""

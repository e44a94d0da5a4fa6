"""Finds the root cause of an event from the store, outside the engine thread."""

"""Reads and writes the scheduler's own state."""

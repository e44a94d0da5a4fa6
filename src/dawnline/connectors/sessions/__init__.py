"""Parses SQL scripts, and runs their statements in a session."""

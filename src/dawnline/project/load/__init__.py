"""Loads a project's files into definitions."""

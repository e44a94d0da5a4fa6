"""Runs a space's jobs as its own OS user."""

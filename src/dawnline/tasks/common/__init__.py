"""Helpers that several task types share."""

"""Parses single values, and checks that a column can hold them unchanged."""

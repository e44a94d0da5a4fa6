"""Splits SQL into tokens, words and statements."""

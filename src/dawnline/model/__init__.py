"""Definitions, dates and parameters: the values that all other packages share."""

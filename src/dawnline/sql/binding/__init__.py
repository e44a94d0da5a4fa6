"""Puts parameter values into SQL so that they stay data."""

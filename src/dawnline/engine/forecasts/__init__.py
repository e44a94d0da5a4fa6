"""Predicts when running and upcoming work will end."""

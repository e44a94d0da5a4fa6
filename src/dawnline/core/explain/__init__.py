"""Finds out why an instance has not succeeded, and how to fix that."""

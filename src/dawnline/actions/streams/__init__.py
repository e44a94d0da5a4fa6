"""Publishes, starts, stops and shows streams."""

"""Turns events into alert messages."""

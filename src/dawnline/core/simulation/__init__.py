"""Runs the core on a virtual clock, with a fake executor and an in-memory history."""

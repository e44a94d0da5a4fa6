"""Runs scripts and routines on any connection, and recovers after a crash."""

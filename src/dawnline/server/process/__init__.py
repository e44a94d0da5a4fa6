"""Starts and runs the server of a home: its lock, socket, log and background jobs."""

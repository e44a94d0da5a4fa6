"""Gives a job its connections, and cleans up after a job whose runner crashed."""

"""Runs attempts: the executors, the runner processes and the worker."""

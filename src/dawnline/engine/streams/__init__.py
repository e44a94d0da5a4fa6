"""Keeps the jobs on Flink in the state that users asked for."""

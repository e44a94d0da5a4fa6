"""Spaces, servers, workers, metrics and purging."""

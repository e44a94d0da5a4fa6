"""Finds the tables that SQL reads and writes."""

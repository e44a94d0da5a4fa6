"""Reads and writes CSV, JSON Lines, Parquet and Excel files."""

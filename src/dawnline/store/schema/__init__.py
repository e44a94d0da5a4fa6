"""The tables, and the helpers that run statements."""

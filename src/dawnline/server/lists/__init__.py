"""The lists that the API serves and the command line prints. Each is declared once, for both.

The command line imports this package at start-up. So its modules import the query and row types for mypy only.
"""

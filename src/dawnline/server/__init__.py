"""The server process and its HTTP API."""

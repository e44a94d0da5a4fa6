"""The engine thread, and the background services of the leading server."""

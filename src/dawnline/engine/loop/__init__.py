"""The one thread that applies the core, commits, and then starts tasks."""

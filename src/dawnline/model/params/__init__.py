"""Parameter values, and how they reach scripts and HTTP requests."""

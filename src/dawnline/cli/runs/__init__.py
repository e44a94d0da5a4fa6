"""Commands that start, follow, explain and end work."""

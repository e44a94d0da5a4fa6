"""Read-only queries for lists, reports and searches. They do not go through the engine."""

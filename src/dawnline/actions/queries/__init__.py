"""Read-only use cases: lists, details, graphs and reports."""

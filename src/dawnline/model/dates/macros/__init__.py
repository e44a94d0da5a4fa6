"""Date macros and the built-in parameters."""

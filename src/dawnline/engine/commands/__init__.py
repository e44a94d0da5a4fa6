"""The commands and queries through which other threads use the scheduler's state."""

"""The rules that change the scheduler's state."""

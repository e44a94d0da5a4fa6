"""Shows instances, attempts, logs and operations, and why work has not succeeded."""

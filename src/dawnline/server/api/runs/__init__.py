"""Routes that start work and show its progress."""

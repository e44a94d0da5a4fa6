"""How operations are submitted, run, paused, resumed and killed."""

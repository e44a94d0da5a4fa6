"""A space's settings, connections, secrets and alert rules."""

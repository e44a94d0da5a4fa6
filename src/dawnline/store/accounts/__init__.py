"""Users, sessions, tokens and secrets."""

"""Routes of spaces, users, settings and the server itself."""

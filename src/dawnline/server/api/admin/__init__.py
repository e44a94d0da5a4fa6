"""Routes for spaces, users, settings and the server itself."""

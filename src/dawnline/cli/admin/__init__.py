"""Commands on the server, its spaces, users and connections."""

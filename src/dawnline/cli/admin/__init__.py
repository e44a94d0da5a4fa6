"""Commands for the server and its spaces, users and connections."""

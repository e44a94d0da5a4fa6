"""The `dawnline` command. It is always a client of the API."""

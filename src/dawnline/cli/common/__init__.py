"""Code that all commands share: the API client, options and output."""

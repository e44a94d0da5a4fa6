"""What all commands share: the API client, options and output."""

"""What all actions share: the application context, name lookup, and request and response types."""

"""The types and locks that all connectors share."""

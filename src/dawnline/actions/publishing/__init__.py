"""Publishes versions and changes what is online."""

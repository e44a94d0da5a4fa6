"""Selects the instances of a request and puts them in dependency order."""

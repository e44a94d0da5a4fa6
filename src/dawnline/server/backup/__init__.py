"""Backs up, restores and purges a home without a running engine."""

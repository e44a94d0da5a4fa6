"""Signing in, users, roles, tokens and the audit log."""

"""Copies rows between tables and files. Values move as text in Arrow batches, so no type in between changes them."""

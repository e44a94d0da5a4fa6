"""Copies rows between tables and files. Values move as text in Arrow batches, so no intermediate type changes them."""

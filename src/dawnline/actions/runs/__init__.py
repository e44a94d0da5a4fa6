"""Starts, reruns, repairs and kills work."""

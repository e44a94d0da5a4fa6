"""The tables of the background services: alerts, streams and retention."""

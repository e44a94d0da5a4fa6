"""What is on disk about an attempt: its state, folder, log and outputs."""

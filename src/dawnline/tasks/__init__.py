"""The task types, one module or folder each."""

"""How the tasks of one instance become ready, run, end and become stale."""

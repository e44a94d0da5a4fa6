"""The data that the rules work on: workflows, instances, operations and their states."""

"""Shows workflows, their versions, graphs and lineage."""

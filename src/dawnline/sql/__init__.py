"""Works on SQL text, without a database: tokens, statements, parameters and lineage."""

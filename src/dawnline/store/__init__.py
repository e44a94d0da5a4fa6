"""The state database: its schema, and all SQL that reads or writes it."""

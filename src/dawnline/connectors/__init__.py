"""Everything that talks to a user's database or to Flink."""

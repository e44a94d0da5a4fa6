"""DuckDB: the embedded warehouse and other DuckDB files."""

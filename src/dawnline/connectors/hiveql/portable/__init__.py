"""The Hive dialect on PostgreSQL, MySQL and SQLite."""

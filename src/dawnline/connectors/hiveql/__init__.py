"""Runs SQL that is written in the Hive dialect on other databases.

`script` parses and checks each statement. A `HiveTarget`, which the database's connector supplies, writes the SQL.
"""

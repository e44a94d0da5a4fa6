"""Runs SQL that is written in the Hive dialect on other databases."""

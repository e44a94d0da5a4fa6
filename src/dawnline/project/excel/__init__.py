"""Converts workflows to and from an Excel workbook."""

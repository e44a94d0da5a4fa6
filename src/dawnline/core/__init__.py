"""The scheduling rules, with no clock, I/O or SQL. The caller passes the time in and gets the changes back as data."""

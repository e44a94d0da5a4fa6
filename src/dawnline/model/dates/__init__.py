"""Schedules, periods, offsets and date macros."""

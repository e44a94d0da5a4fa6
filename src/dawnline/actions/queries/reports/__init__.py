"""Reports, forecasts and the calendar."""

"""How workflows go online, fire on their schedule and are frozen."""

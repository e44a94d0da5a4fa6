"""Which upstream slots a dependency selects."""

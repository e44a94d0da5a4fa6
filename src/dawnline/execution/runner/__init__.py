"""The processes that run attempts. They outlive the engine and leave their results on disk."""

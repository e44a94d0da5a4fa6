"""One function for each use case. The API routes call them."""

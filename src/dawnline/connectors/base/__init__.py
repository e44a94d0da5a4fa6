"""The interface that each database implements, and the types that all of them share."""

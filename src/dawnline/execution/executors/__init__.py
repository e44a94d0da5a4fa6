"""Where attempts run, as the engine sees it."""

"""Living inside someone else's process: threads, exit and optional dependencies."""

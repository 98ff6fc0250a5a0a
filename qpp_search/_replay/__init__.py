"""Scores searches that were logged elsewhere, and writes them as our log."""

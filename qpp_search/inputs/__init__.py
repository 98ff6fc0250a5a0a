"""Readers for the files that users bring: queries, judgments, runs, templates and collections."""

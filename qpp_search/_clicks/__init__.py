"""Joins users' clicks to the logged searches that they followed."""

"""Asks the engine for what a reply lacks: deeper scores, terms and their statistics.

Nothing here does I/O. A step that needs the engine is a generator of requests (see `steps`).
"""

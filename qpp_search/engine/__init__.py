"""Talking to the engine: reading the app's request and reply, and asking for what they lack.

Nothing here does I/O. A step that needs the engine is a generator of requests (see `steps`).
"""

"""The callers of `Scorer`: a wrapped client, background mode and the batch runner."""

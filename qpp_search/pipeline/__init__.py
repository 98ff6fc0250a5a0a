"""One search in, one prediction out, written once for sync and async."""

"""Makes profiles: the built-in one, and those of `calibrate` and `fit`."""

"""The `qpp-search` command. Heavy imports go inside functions, so that `--help` is quick."""

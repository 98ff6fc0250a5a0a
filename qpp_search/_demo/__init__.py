"""A tour on a real engine and a real corpus, with nothing to set up."""

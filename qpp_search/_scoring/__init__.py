"""A search and a way to send requests in, a prediction out. Start at `scorer`."""

"""The proxy: an HTTP server that relays every request to one engine, and scores the searches."""

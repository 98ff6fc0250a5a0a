"""From evidence to a verdict: profiles, their models, signals and the judge."""

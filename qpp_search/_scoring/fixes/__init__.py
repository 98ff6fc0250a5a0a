"""The stage after the verdict: find doubts, make candidates, try each, and offer the easier."""

"""Measures how well predictors track a retrieval metric."""

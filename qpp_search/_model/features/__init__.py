"""The numbers that a model reads, in named groups.

Each is finite. Only `first_score` changes when all scores are multiplied by a constant.
Stored profiles depend on each group's formulas and order: add a new group, and change none.
"""

"""Collects figures, and prints them as Markdown."""

import re
from collections import defaultdict

import numpy as np


class Table:
    """Rows of figures by collection, with a last column over all of them."""

    def __init__(self, title, summary="Mean", form="{:.2f}"):
        self.title, self.summary, self.form = title, summary, form
        self.rows = defaultdict(dict)

    def add(self, row, column, values):
        """A figure, or the outcomes to average."""
        if np.size(values):
            self.rows[row][column] = np.atleast_1d(values).astype(float)

    def print(self):
        if not self.rows:
            return
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        print(f"\n{self.title}\n\n| | {' | '.join(columns)} | {self.summary} |")
        print("|---" * (len(columns) + 2) + "|")
        for name, row in self.rows.items():
            cells = [self.form.format(row[c].mean()) if c in row else "" for c in columns]
            parts = [v if self.summary == "Pooled" else [v.mean()] for v in row.values()]
            overall = self.form.replace(".2f", ".3f").format(np.concatenate(parts).mean())
            print(re.sub(r"\b0\.", ".", f"| {name} | {' | '.join(cells)} | **{overall}** |"))

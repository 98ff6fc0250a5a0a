"""Judged and unanswerable queries for the standard library's docstrings."""

import random
import re

OFF_TOPIC = [
    f"{opening} {subject}"
    for opening in ("best time of year for", "how to find cheap", "list of famous", "where to get")
    for subject in (
        "mountain hiking boots", "sourdough bakery ovens", "violin teachers nearby",
        "tomato seedlings indoors", "wedding photographers abroad", "diesel tractor tyres",
        "baroque cathedral frescoes", "salmon fishing rivers", "toddler winter coats",
        "vintage leather sofas", "tropical island ferries", "marathon knee injuries",
        "homemade apricot jam", "medieval castle ruins", "goat cheese farms",
    )
]  # fmt: skip


def judged_queries(documents, count, seed):
    """A few words of a document and of another, so that some queries miss. By the answer's id."""
    draw = random.Random(seed)

    def some(document, most):
        words = re.findall(r"[a-z]{3,}", document["text"].lower())
        return draw.sample(words, min(len(words), draw.randint(most // 2, most)))

    return {
        document["_id"]: " ".join(some(document, 5) + some(draw.choice(documents), 1))
        for document in draw.sample(documents, count)
    }

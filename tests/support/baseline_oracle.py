"""The baselines again, in plain loops over word counts, sharing no code with the package."""

import math
from collections import Counter
from statistics import correlation, fmean, pstdev


def expected_baselines(corpus, query, hits, scores, k):
    """`corpus` and `hits` hold lists of words; `query` is one. `scores` go with all `hits`."""
    total = Counter(word for words in corpus for word in words)
    holding = Counter(word for words in corpus for word in set(words))
    tokens, size = total.total(), len(corpus)
    top, corpus_score = scores[:k], fmean(scores[:1000])
    bags = [Counter(words) for words in hits[:k]]

    mixed = Counter()
    for bag, score in zip(bags, top, strict=True):
        for word, count in bag.items():
            mixed[word] += score / sum(top) * count / bag.total()
    heaviest = sorted(mixed, key=lambda word: (-round(mixed[word], 13), total[word]))[:100]
    model = {word: mixed[word] / sum(mixed[w] for w in heaviest) for word in heaviest}
    rescored = [
        sum(
            weight * math.log((bag[word] + 1000 * total[word] / tokens) / (bag.total() + 1000))
            for word, weight in model.items()
        )
        for bag in bags
    ]

    def idf(word):
        return math.log(1 + (size - holding[word] + 0.5) / (holding[word] + 0.5))

    vectors = [{word: count * idf(word) for word, count in bag.items()} for bag in bags]

    def cosine(a, b):
        product = sum(a[word] * b.get(word, 0) for word in a)
        return product / math.hypot(*a.values()) / math.hypot(*b.values())

    neighbourly = []
    for own in vectors:
        others = [(cosine(own, v), s) for v, s in zip(vectors, top, strict=True) if v is not own]
        nearest = sorted(others, reverse=True)[:5]
        neighbourly.append(sum(w * s for w, s in nearest) / sum(w for w, _ in nearest))

    known = Counter(word for word in query if word in total)
    shares = {word: count / known.total() for word, count in known.items()}
    root = math.sqrt(len(query))
    return {
        f"nqc@{k}": pstdev(top) / corpus_score,
        f"wig@{k}": (fmean(top) - corpus_score) / root,
        f"smv@{k}": fmean(s * abs(math.log(s / fmean(top))) for s in top) / corpus_score,
        f"n_sigma@{k}": pstdev([s for s in top if s >= top[0] / 2]) / root,
        f"clarity@{k}": sum(p * math.log(p * tokens / total[word]) for word, p in model.items()),
        f"uef@{k}": pstdev(top) / corpus_score * correlation(top, rescored),
        f"autocorrelation@{k}": correlation(top, neighbourly),
        "avg_idf": fmean(math.log(size / holding[word]) for word in known),
        "max_idf": max(math.log(size / holding[word]) for word in known),
        "scq": fmean((1 + math.log(total[w])) * math.log(1 + size / holding[w]) for w in known),
        "scs": sum(p * math.log2(p * tokens / total[word]) for word, p in shares.items()),
        "ictf": fmean(math.log2(tokens / total[word]) for word in known),
    }


def zipf_corpus(random, size=150, vocabulary=400):
    words = [f"w{rank}" for rank in range(vocabulary)]
    weights = [1 / (rank + 1) for rank in range(vocabulary)]
    return [random.choices(words, weights, k=random.randint(15, 70)) for _ in range(size)]

"""The shards that are asked for statistics: all of a few, and a fixed sample of many."""

import math
from collections.abc import Sequence

SAMPLED_SHARDS = 16


def sample_shards(indices: Sequence[tuple[int, int]]) -> list[dict[int, float]]:
    """For each index, given by its shards and documents: the weight of each shard that is asked."""
    if len(indices) > SAMPLED_SHARDS:
        return _of_some_indices(indices)
    # Each index has words of its own, so each gets a shard. The larger ones get the rest.
    asked = [1] * len(indices)
    for _ in range(min(sum(shards for shards, _ in indices), SAMPLED_SHARDS) - len(indices)):
        unfilled = (n for n, (shards, _) in enumerate(indices) if asked[n] < shards)
        asked[max(unfilled, key=lambda n: _rough(indices[n][1]) / asked[n])] += 1
    pairs = zip(indices, asked, strict=True)
    return [dict.fromkeys(range(count), shards / count) for (shards, _), count in pairs]


def _of_some_indices(indices: Sequence[tuple[int, int]]) -> list[dict[int, float]]:
    """The shards are laid end to end by size, and those under evenly spaced points are drawn.

    So a large index is never missed for many small ones. A weight is one over a shard's chance.
    """
    sizes = [_rough(documents) / max(shards, 1) for shards, documents in indices]
    total = sum(size * shards for size, (shards, _) in zip(sizes, indices, strict=True))
    step, start = total / SAMPLED_SHARDS, 0.0
    drawn = []
    for size, (shards, _) in zip(sizes, indices, strict=True):
        points = [math.floor((start + shard * size) / step + 0.5) for shard in range(shards + 1)]
        weight = max(step / size, 1.0)
        drawn.append({n: weight for n in range(shards) if points[n] < points[n + 1]})
        start += shards * size
    return drawn


def _rough(documents: int) -> float:
    """To a power of two, so that the sample stays as it is while an index grows a little."""
    return 2.0 ** documents.bit_length()

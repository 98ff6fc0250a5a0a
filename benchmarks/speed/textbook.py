"""The pipeline that one would write from the two papers, done competently."""

import math

import numpy as np
from ripser import ripser
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import cosine_distances


def textbook_search(client, index, body, vectors=10):
    """The hits, and sigma, sigma_max, phm1 and phmvar. No `difficulty`, and one shard's df."""
    hits = client.search(index=index, body=body)["hits"]["hits"]
    if len(hits) < 3:
        return hits, None
    deeper = {"query": body["query"], "size": 100, "_source": False, "track_total_hits": False}
    top = client.search(index=index, body=deeper)["hits"]["hits"]
    scores = np.array([hit["_score"] for hit in top])
    reply = client.mtermvectors(
        index=index,
        body={"ids": [hit["_id"] for hit in top[:vectors]]},
        fields="text",
        term_statistics=True,
        positions=False,
        offsets=False,
        payloads=False,
    )
    bars = textbook_barcode(DictVectorizer().fit_transform(map(_tf_idf, reply["docs"])))
    sizes = np.arange(1, len(scores) + 1)
    variances = (scores**2).cumsum() / sizes - (scores.cumsum() / sizes) ** 2
    return hits, (scores.std(), variances.max() ** 0.5, bars[-1], np.diff(bars, prepend=0).var())


def textbook_barcode(vectors):
    bars = ripser(cosine_distances(vectors), maxdim=0, distance_matrix=True)["dgms"][0][:-1, 1]
    return np.pad(bars, (vectors.shape[0] - 1 - len(bars), 0))  # ripser leaves out duplicates


def _tf_idf(document):
    field = document["term_vectors"]["text"]
    size = field["field_statistics"]["doc_count"]
    return {
        term: found["term_freq"] * math.log((size + 1) / (found["doc_freq"] + 0.5))
        for term, found in field["terms"].items()
    }

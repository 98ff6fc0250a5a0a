"""A made-up homeware shop, indexed in all the ways that storefronts use, and parts of queries."""

import random
import uuid

TEXT = "enamel whistling teapot"  # product "0" alone holds all three words
OFF_TOPIC = "pension reform debate"

_THINGS = "teapot skillet ladle pillow curtain blanket basket mirror candle platter whisk vase"
_MATERIALS = "enamel copper linen walnut marble wicker glass ceramic velvet pewter"
_LOOKS = "round tall striped rustic glossy woven carved slim painted whistling"
_ROOMS = "kitchen bedroom hallway pantry terrace nursery study cellar"
_REMARKS = [
    *("It wipes clean with a damp cloth.", "Each one is finished by hand.", "It stacks neatly."),
    *("It comes in a gift box.", "Keep it away from direct sun.", "Expect small marks and dents."),
]
_SPECIAL = [
    ("Enamel whistling teapot", "A whistling teapot in blue enamel. The teapot suits any hob."),
    ("Samovar", "A samovar that keeps water hot. This samovar holds three litres."),
    ("Folding cot", "A folding cot with a hood, for guests who bring a baby."),
    ("Walnut tv cabinet", "A low tv cabinet in walnut, with room for a tv and its cables."),
]


def products(count=300):
    draw = random.Random(5)
    texts = list(_SPECIAL)
    while len(texts) < count:
        look, material, thing, room = (
            draw.choice(words.split()) for words in (_LOOKS, _MATERIALS, _THINGS, _ROOMS)
        )
        if len({look, material, thing} & set(TEXT.split())) < 2:
            remarks = " ".join(draw.sample(_REMARKS, draw.randint(1, 3)))
            about = f"A {look} {thing} in {material} for the {room}. {remarks}"
            texts.append((f"{look} {material} {thing}".capitalize(), about))
    return [
        {
            **{"_id": str(n), "title": title, "about": about, "price": 5 + n % 90},
            "brand": ("Ostrava Works", "Millbrook", "Juniper Home", "Kestrel")[n % 4],
            "status": "archived" if n % 10 == 9 else "published",
            "seller": f"vendor{n // 2}",  # short, but with too many values for a label
            "tenant": str(uuid.UUID(int=n // 2 * 7919**9)),
            **{"sku": f"HW-{7000 + n}", "barcode": 4006000 + n, "type": f"t{n % 3}"},
        }
        for n, (title, about) in enumerate(texts)
    ]


def _chain(*filters, tokenizer="standard"):
    return {"tokenizer": tokenizer, "filter": ["lowercase", *filters]}


_ANALYZERS = {
    "shingles": _chain("shingle"),
    "glued": _chain("glue"),
    "pairs": _chain("only_pairs"),
    "starts": _chain("starts"),
    "trigrams": _chain(tokenizer="trigrams"),
    "whole": _chain(tokenizer="keyword"),
    "synonyms": _chain("synonyms"),
}
_GLUE = {"type": "shingle", "token_separator": ""}
SETTINGS = {
    "analysis": {
        "analyzer": _ANALYZERS,
        "tokenizer": {"trigrams": {"type": "ngram", "min_gram": 3, "max_gram": 3}},
        "filter": {
            "glue": _GLUE,
            "only_pairs": _GLUE | {"output_unigrams": False},
            "starts": {"type": "edge_ngram", "min_gram": 1, "max_gram": 12},
            "synonyms": {
                "type": "synonym_graph",
                "synonyms": ["tv, television set, home cinema screen", "tea urn => samovar"],
            },
        },
    }
}
_COPIES = {
    name: {"type": "text", "analyzer": name}
    for name in ("shingles", "glued", "starts", "trigrams", "whole", "english", "french", "german")
} | {
    "raw": {"type": "keyword"},
    "synonyms": {"type": "text", "analyzer": "standard", "search_analyzer": "synonyms"},
}
MAPPINGS = {
    "properties": {
        "title": {"type": "text", "fields": _COPIES, "copy_to": ["everything", "suggest"]},
        "about": {"type": "text", "copy_to": "everything"},
        "suggest": {"type": "search_as_you_type"},
        **{
            name: {"type": "text"} for name in ("everything", "brand", "status", "seller", "tenant")
        },
        **{name: {"type": "keyword"} for name in ("sku", "type")},
        **{name: {"type": "long"} for name in ("barcode", "price")},
    }
}


def families(count=120):
    """Each product as a parent with no words of its own, and a child that has its text."""
    for product in products(count):
        key = product["_id"]
        yield {"_id": key, "code": product["sku"], "family": "product"}
        child = {"about": product["about"], "family": {"name": "leaflet", "parent": key}}
        yield {"_id": f"leaflet{key}", "_routing": key, **child}
        offer = {"family": {"name": "offer", "parent": f"leaflet{key}"}, "price": product["price"]}
        yield {"_id": f"offer{key}", "_routing": key, **offer}


FAMILY_MAPPINGS = {
    "properties": {
        **{"about": {"type": "text"}, "code": {"type": "keyword"}, "price": {"type": "long"}},
        "family": {"type": "join", "relations": {"product": "leaflet", "leaflet": "offer"}},
    }
}


def match(field, text=TEXT, **options):
    return {"match": {field: {"query": text, **options}}}


def multi(*fields, text=TEXT, **options):
    return {"multi_match": {"query": text, "fields": list(fields), **options}}


def both(**clauses):
    return {"bool": clauses}


def by_child(query, **options):
    return {"has_child": {"type": "leaflet", "score_mode": "max", "query": query, **options}}


def by_parent(query):
    return {"has_parent": {"parent_type": "leaflet", "score": True, "query": query}}

"""Shapes that played no part in the design, to show how it does on a stranger's search.

As in `frameworks`, only the fields that a search touches and a few neighbours are mapped.
"""

import html
import re

from benchmarks.shapes.shape import (
    KEYWORD,
    Item,
    Shape,
    chain,
    index_body,
    multi_match,
    text_field,
)

LONG = {"type": "long"}
# Shopware's excluded terms for English, less the contractions, which its tokenizer splits.
EXCLUDED_TERMS = """
    a about above after again against all am an and any are as at be because been before being
    below between both but by can cannot could did do does doing down during each few for from
    further had has have having he her here hers herself him himself his how i if in into is it
    its itself may me might more most must my myself no nor not of off on once only or other ought
    our ours ourselves out over own same shall she should so some such than that the their theirs
    them themselves then there these they this those through to too under until up us very was we
    were what when where which while who whom why will with would you your yours yourself yourselves
"""


def shopware(keeps_text: bool = False) -> Shape:
    """A shop in one language that tokenizes names and has made descriptions searchable."""
    language, channel = "1a" * 16, "2b" * 16
    name, maker = f"name.{language}", f"manufacturer.name.{language}"
    # The description has no rank by default, so its 80 is this shop's choice.
    ranks = {name: 700, f"description.{language}": 80, "productNumber": 1000, maker: 500}
    excluded = set(EXCLUDED_TERMS.split())
    analysis = {
        "normalizer": {"sw_lowercase_normalizer": {"type": "custom", "filter": ["lowercase"]}},
        "analyzer": {
            "sw_ngram_analyzer": chain("lowercase", "sw_ngram_filter", tokenizer="whitespace")
        },
        "filter": {"sw_ngram_filter": {"type": "ngram", "min_gram": 4, "max_gram": 5}},
    }
    # Without `ignore_above`, a long description is too big for one term and is refused.
    label = {**KEYWORD, "normalizer": "sw_lowercase_normalizer", "ignore_above": 8000}
    string = label | {"fields": {"search": text_field(), "ngram": text_field("sw_ngram_analyzer")}}
    translated = {"properties": {language: string}}
    properties = {
        "id": label,
        "active": {"type": "boolean"},
        "name": translated,
        "description": translated,
        "productNumber": string,
        "sales": LONG,
        "manufacturer": {"type": "nested", "properties": {"name": translated}},
        "visibilities": {
            "type": "nested",
            "properties": {"salesChannelId": label, "visibility": LONG},
        },
    }

    ids_only = {"includes": ["id", "autoIncrement"]}

    def documents(item: Item) -> list[dict]:
        texts = {"name": {language: item.title}, "description": {language: item.text}}
        labels = {"productNumber": item.sku, "manufacturer": {"name": {language: item.brand}}}
        state = {"active": True, "visibilities": [{"salesChannelId": channel, "visibility": 30}]}
        return [{"_id": item.id, "id": item.id, "sales": item.popularity} | texts | labels | state]

    def tokenize(term: str) -> list[str]:
        words = re.findall(r"[\w-]+", re.sub(r"<[^\s<>][^<>]*>", " ", html.unescape(term)))
        return [word for word in dict.fromkeys(words) if word[1:] and word not in excluded]

    def affordable(term: str) -> int:
        """How many terms each fuzzy or prefix clause may grow to within the clause limit."""
        tokens = tokenize(term)
        sent = " ".join({term, *tokens})
        words = len(re.findall(r"[a-z0-9]+|[^\x00-\x7f]", sent)) * len(ranks)
        grams = sum(max(0, 2 * len(piece) - 7) for piece in sent.split())
        return (1000 - words - grams) // max(1, words + (len(tokens) + 1) * len(ranks))

    def in_any_field(words: str, most: int) -> dict:
        prefix = {"slop": 3, "max_expansions": min(most, 10)}
        cap = {"max_expansions": most} if most < 50 else {}
        fields = []
        for field, rank in ranks.items():
            ways = [
                ("match", "search", 5, {"fuzziness": 0}),
                ("match_phrase_prefix", "search", 4, prefix),
                ("match", "search", 3, {"fuzziness": "auto" if field == name else 1, **cap}),
            ]
            ways += [("match", "ngram", 2, {})] if field == name else []
            should = [
                {kind: {f"{field}.{subfield}": {"query": words, "boost": times * rank, **options}}}
                for kind, subfield, times, options in ways
            ]
            query = {"bool": {"should": should}}
            nested = {"nested": {"path": "manufacturer", "query": query}}
            fields.append(nested if field == maker else query)
        return {"bool": {"should": fields}}

    def body(text: str) -> dict:
        term = text.lower()
        # Shopware ignores the clause limit. Here expansions give way first, then the last words.
        while (most := affordable(term)) < 1:
            term = term.rpartition(" ")[0]
        tokens = tokenize(term)
        if not tokens:
            words = {"match_none": {}}
        elif len(tokens) == 1:
            words = in_any_field(tokens[0], most)
        else:
            each = {"bool": {"must": [in_any_field(token, most) for token in tokens]}}
            best = {"dis_max": {"queries": [each, in_any_field(term, most)]}}
            words = {"bool": {"must": [best]}}
        shown = [
            {"range": {"visibilities.visibility": {"gte": 20}}},
            {"term": {"visibilities.salesChannelId": channel}},
        ]
        available = [
            {"nested": {"path": "visibilities", "query": {"bool": {"must": shown}}}},
            {"term": {"active": True}},
        ]
        return {"query": {"bool": {"must": [words], "filter": available}}}

    return Shape(
        "Shopware 6" + ", with its text in `_source`" * keeps_text,
        "shopware/elasticsearch: Product/ProductSearchQueryBuilder.php; shopware/shopware: "
        "src/Elasticsearch/TokenQueryBuilder.php, Product/ElasticsearchProductDefinition.php, "
        "Framework/ElasticsearchFieldBuilder.php, Resources/config/packages/elasticsearch.yaml, "
        "and the core's Tokenizer.php, stopwords/en.php, ProductAvailableFilter.php and "
        "Migration1607581276AddProductSearchConfigurationDefaults.php",
        # The engine keeps none of the text: the shop loads its products from the database.
        index_body(properties, analysis, _source={} if keeps_text else ids_only),
        documents,
        body,
    )


def cirrus_syntax(text: str) -> str:
    """Keep quotes, a sign before a word and operators between words. Defuse the rest."""
    parts = []
    for sign, phrase, word in re.findall(r'([-!]?)"([^"]+)"|([^\s"]+)', text):
        # Wildcards are dropped and `~` is escaped, since one such word can pass the clause limit.
        safe = re.sub(r"[-+!(){}\[\]^:~&|\\]", r"\\\g<0>", phrase or word)
        safe = re.sub(r"[/?*<>]", " ", safe).strip()
        if safe and phrase:
            parts.append(f'{"NOT " if sign else ""}(all.plain:"{safe}"~0^1)')
        elif safe:
            parts += (safe[1:] if re.match(r"[-+!]\w", word) else safe).split()
    for i, part in enumerate(parts):
        if part in {"AND", "OR", "NOT"}:
            after = parts[i + 1] if i + 1 < len(parts) else ""
            operand = re.match(r"(?!(AND|OR|NOT)\b)[\w(]", after)
            parts[i] = part if operand and (i or part == "NOT") else part.lower()
    return " ".join(parts)


def cirrus_search() -> Shape:
    """An English wiki's default search. Its highlighter and homoglyph filter need plugins."""

    def spaces(characters: str) -> dict:
        return {"type": "mapping", "mappings": [f"{c}=>\\u0020" for c in characters]}

    def field(**options) -> dict:
        def analyzed(name: str) -> dict:
            return text_field(name, search_analyzer=f"{name}_search", position_increment_gap=10)

        return analyzed("text") | {"fields": {"plain": analyzed("plain")}, **options}

    breaks = ["word_break_helper"]
    stem = ("possessive_english", "lowercase", "stop", "asciifolding", "kstem", "custom_stem")
    stemmed = chain("aggressive_splitting", *stem, char_filter=["apostrophe_norm", *breaks])
    analysis = {
        "analyzer": {
            "text": stemmed,
            "text_search": stemmed,
            "plain": chain("lowercase", "asciifolding_preserve", "dedup", char_filter=breaks),
            "plain_search": chain("lowercase", char_filter=breaks),
            "near_match": chain("lowercase", tokenizer="keyword", char_filter=["near_space"]),
            "suggest": chain("lowercase", "suggest_shingle"),
        },
        "filter": {
            "aggressive_splitting": {"type": "word_delimiter", "stem_english_possessive": False},
            "possessive_english": {"type": "stemmer", "language": "possessive_english"},
            "custom_stem": {"type": "stemmer_override", "rules": ["guidelines => guideline"]},
            "asciifolding_preserve": {"type": "asciifolding", "preserve_original": True},
            "dedup": {"type": "unique", "only_on_same_position": True},
            "suggest_shingle": {"type": "shingle", "max_shingle_size": 3},
        },
        "char_filter": {
            "word_break_helper": spaces("_.()"),
            "near_space": spaces("'\u2019\u02bc_-"),
            "apostrophe_norm": {
                "type": "mapping",
                "mappings": [f"{c}=>'" for c in "`\u00b4\u02bc\u2018\u2019\u2032"],
            },
        },
    }
    # A field's weight is the number of times that it is copied to the catch-all.
    properties = {
        "title": field(copy_to=["suggest", *["all", "all_near_match"] * 20]),
        "category": field(copy_to=["all"] * 8),
        "text": field(copy_to=["all"]),
        "all": field(),
        "all_near_match": text_field("near_match", index_options="freqs", norms=False),
        "suggest": text_field("suggest", index_options="freqs"),
        "namespace": LONG,
        "incoming_links": LONG,
    }
    count = {"type": "token_count", "analyzer": "plain", "store": True}
    properties["text"]["fields"]["word_count"] = count

    def documents(item: Item) -> list[dict]:
        page = {"title": item.title, "text": item.text, "category": [item.category]}
        return [{"_id": item.id, **page, "namespace": 0, "incoming_links": item.popularity}]

    def parsed(query: str, slop: int) -> dict:
        options = {"default_operator": "AND", "phrase_slop": slop, "fuzzy_prefix_length": 2}
        options["rewrite"] = "top_terms_boost_1024"
        return {"query_string": {"query": query, "fields": ["all.plain^1", "all^0.5"], **options}}

    def rescore(window: int, query: dict, **options) -> dict:
        return {"window_size": window, "query": {"rescore_query": query, **options}}

    def body(text: str) -> dict:
        query = cirrus_syntax(text)
        should = [parsed(query, 0)]
        if unquoted := re.sub(r'[-!]?"[^"]+"|\?', "", text).strip():
            should.append(multi_match(unquoted, ["all_near_match^2"]))
        articles = [{"terms": {"namespace": [0]}}]
        links = {"field": "incoming_links", "modifier": "log2p", "missing": 0}
        linked = {"function_score": {"functions": [{"field_value_factor": links}]}}
        passes = [rescore(8192, linked, score_mode="multiply")]
        if " " in query and '"' not in query:
            passes.append(rescore(512, parsed(f'"{query}"', 1), rescore_query_weight=10))
        generator = {"suggest_mode": "always", "max_term_freq": 0.5, "prefix_length": 2}
        spelling = {"field": "suggest", "size": 1, "max_errors": 2, "confidence": 2}
        spelling["direct_generator"] = [{"field": "suggest", **generator}]
        return {
            "query": {"bool": {"should": should, "minimum_should_match": 1, "filter": articles}},
            "rescore": passes,
            "suggest": {"text": text, "suggest": {"phrase": spelling}},
            "_source": ["namespace", "title"],
            "stored_fields": ["text.word_count"],
            "stats": ["full_text", "full_text_querystring", "suggest"],
        }

    return Shape(
        "CirrusSearch",
        "wikimedia/mediawiki-extensions-CirrusSearch: includes/Search/Escaper.php, "
        "includes/Query/FullTextQueryStringQueryBuilder.php, tests/phpunit/fixtures/"
        "mapping/empty.expected, languageAnalysis/en.expected, "
        "searchText/browsertest_010.default.expected",
        index_body(properties, analysis, dynamic=False),
        documents,
        body,
    )


def read_the_docs() -> Shape:
    """A search of one version of one project. A page's text is held only in nested sections."""
    section = {
        "id": KEYWORD,
        "title": text_field(),
        "content": text_field(term_vector="with_positions_offsets"),
    }
    properties = {
        # Really `version`, but the bulk helper takes that key for the version of the document.
        **dict.fromkeys(("project", "version_slug", "path"), KEYWORD),
        "rank": {"type": "integer"},
        "title": text_field(),
        "sections": {"type": "nested", "properties": section},
    }
    # An author may rank a page from -10 to 10, which picks one of these factors.
    factors = [0.01, 0.05, *(n / 10 for n in (*range(1, 9), 10, *range(13, 20))), 1.93, 1.96, 2]
    script = {
        "source": "_score * params.ranking[10 + (doc['rank'].empty ? 0 : (int) doc['rank'].value)]",
        "params": {"ranking": factors},
    }

    def documents(item: Item) -> list[dict]:
        place = {"project": "manual", "version_slug": "latest", "path": item.id, "rank": 0}
        sections = [{"id": "top", "title": item.title, "content": item.text}]
        return [{"_id": item.id, **place, "title": item.title, "sections": sections}]

    def highlight(*fields: str) -> dict:
        tags = {"pre_tags": ["<span>"], "post_tags": ["</span>"], "encoder": "html"}
        return {"fields": {field: {} for field in fields}, "number_of_fragments": 1, **tags}

    def body(text: str) -> dict:
        def both_ways(*fields: str) -> list[dict]:
            # Nothing is escaped. A page with every word matches twice, and so ranks higher.
            shared = {"query": text, "fields": list(fields)}
            shared |= {"fuzzy_prefix_length": 1, "fuzzy_max_expansions": 15}
            return [
                {"simple_query_string": shared | {"default_operator": o}} for o in ("and", "or")
            ]

        sections = {
            "path": "sections",
            "query": {"bool": {"should": both_ways("sections.title^2", "sections.content")}},
            "inner_hits": {"size": 3, "highlight": highlight("sections.title", "sections.content")},
        }
        words = {"bool": {"should": [*both_ways("title^1.5"), {"nested": sections}]}}
        version = {"bool": {"must": [{"term": {"project": "manual"}}]}}
        version["bool"]["must"].append({"term": {"version_slug": "latest"}})
        query = {"bool": {"must": [words], "filter": [{"bool": {"should": [version]}}]}}
        ranked = {"query": query, "functions": [{"script_score": {"script": script}}]}
        return {
            "query": {"function_score": ranked},
            "highlight": highlight("title"),
            "_source": {"excludes": ["rank", "sections", "commit", "build"]},
        }

    return Shape(
        "Read the Docs",
        "readthedocs/readthedocs.org: readthedocs/search/faceted_search.py, documents.py",
        index_body(properties),
        documents,
        body,
    )


HELD_OUT: list[Shape] = [cirrus_search(), read_the_docs(), shopware(), shopware(keeps_text=True)]

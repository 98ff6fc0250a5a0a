"""Mappings and search bodies as frameworks send them.

Only the fields that a search touches, and a few of their neighbours, are mapped. Facets are left
out, since they do not change the ranking.
"""

import re
from collections.abc import Callable

from benchmarks.shapes.shape import (
    INTEGER,
    KEYWORD,
    Item,
    Shape,
    chain,
    index_body,
    multi_match,
    text_field,
    whole_text,
)

BY_SCORE = [{"_score": {"order": "desc"}}]


def escape(text: str) -> str:
    """Make the query-string parser read the text as plain words."""
    words = (w.lower() if w in {"AND", "OR", "NOT", "TO"} else w for w in text.split())
    return re.sub(r'&&|\|\||[-+!(){}\[\]^"~*?:/\\]', r"\\\g<0>", " ".join(words))


def searchkick() -> Shape:
    def analyzer(*shingles: str) -> dict:
        filters = ("lowercase", "asciifolding", *shingles, "searchkick_stemmer")
        return chain(*filters, char_filter=["ampersand"])

    # Neighbours are glued together, so that "dish washer" finds "dishwasher" and the reverse.
    glue = {"type": "shingle", "token_separator": ""}
    pairs_only = {"output_unigrams": False, "output_unigrams_if_no_shingles": True}
    analysis = {
        "analyzer": {
            "searchkick_index": analyzer("searchkick_index_shingle"),
            "searchkick_search": analyzer("searchkick_search_shingle"),
            "searchkick_search2": analyzer(),
        },
        "filter": {
            "searchkick_index_shingle": glue,
            "searchkick_search_shingle": glue | pairs_only,
            "searchkick_stemmer": {"type": "snowball", "language": "English"},
        },
        "char_filter": {"ampersand": {"type": "mapping", "mappings": ["&=> and "]}},
    }
    string = {
        **KEYWORD,
        "ignore_above": 30000,
        "fields": {"analyzed": text_field("searchkick_index")},
    }
    template = {"match": "*", "match_mapping_type": "string", "mapping": string}

    def documents(item: Item) -> list[dict]:
        labels = {"brand": item.brand, "category": item.category, "sku": item.sku}
        return [{"_id": item.id, "name": item.title, "description": item.text, **labels}]

    def body(text: str) -> dict:
        typos = {"fuzziness": 1, "prefix_length": 0, "max_expansions": 3}
        queries = [
            multi_match(text, ["*.analyzed"], type="best_fields", operator="and", analyzer=a, **way)
            for way in ({"boost": 10}, {"boost": 1, "fuzzy_transpositions": True, **typos})
            for a in ("searchkick_search", "searchkick_search2")
        ]
        return {"query": {"dis_max": {"queries": queries}}, "timeout": "11s", "_source": False}

    return Shape(
        "Searchkick",
        "ankane/searchkick: lib/searchkick/query.rb, index_options.rb",
        index_body({}, analysis, dynamic_templates=[{"string_template": template}]),
        documents,
        body,
    )


def elasticsuite() -> Shape:
    """The query for correctly spelled text. The phonetic subfield needs a plugin and is absent."""

    def analyzer(*filters: str, tokenizer: str = "standard") -> dict:
        return chain(
            "asciifolding", "trim", *filters, tokenizer=tokenizer, char_filter=["html_strip"]
        )

    def field(*subfields: str, **options) -> dict:
        return text_field("standard", fields={s: text_field(s) for s in subfields}, **options)

    joins = ("catenate_words", "catenate_numbers", "catenate_all", "preserve_original")
    split = ("word_delimiter", "lowercase")
    analysis = {
        "analyzer": {
            # These two take the names of built-in analyzers, and behave differently from them.
            "standard": analyzer(*split, "stemmer"),
            "whitespace": analyzer(*split),
            "shingle": analyzer(*split, "shingle", tokenizer="whitespace"),
            "sortable": analyzer("lowercase", tokenizer="keyword"),
            "reference": analyzer("reference_word_delimiter", "lowercase", "reference_shingle"),
        },
        "filter": {
            "word_delimiter": {"type": "word_delimiter", **dict.fromkeys(joins, True)},
            "stemmer": {"type": "stemmer", "language": "english"},
            "reference_word_delimiter": {"type": "word_delimiter"},
            "reference_shingle": {"type": "shingle", "max_shingle_size": 10, "token_separator": ""},
        },
    }
    both = ["search", "spelling"]
    index = index_body(
        {
            "search": field("whitespace", "shingle"),
            "spelling": field("whitespace", "shingle"),
            "name": field("standard", "whitespace", "shingle", "sortable", copy_to=both),
            "sku": field("reference", copy_to=both),
            "description": text_field("standard", copy_to=both),
            "option_text_manufacturer": text_field("standard", copy_to=both),
            "visibility": INTEGER,
        },
        analysis,
    )
    index["settings"]["max_shingle_diff"] = 9

    def documents(item: Item) -> list[dict]:
        labels = {"sku": item.sku, "option_text_manufacturer": item.brand, "visibility": 4}
        return [{"_id": item.id, "name": item.title, "description": item.text, **labels}]

    def body(text: str) -> dict:
        phrase = "shingle" if len(re.findall(r"[A-Za-z'-]+", text)) > 1 else "whitespace"
        # The name weighs 5. Phrases multiply a weight by 10, and a whole value by 20.
        fields = ["search^1", "name.standard^5", "sku.reference^6"]
        fields += [f"search.{phrase}^10", f"name.{phrase}^50", "name.sortable^100"]
        shared = {"type": "best_fields", "tie_breaker": 1, "cutoff_frequency": 0.15}
        exact = {
            "must": multi_match(text, fields, minimum_should_match=1, **shared),
            # Every word is required, bar those that the cutoff finds common.
            "filter": multi_match(text, ["search^1"], minimum_should_match="100%", **shared),
            "_name": "EXACT",
        }
        visible = {"terms": {"visibility": [3, 4]}}
        return {"query": {"bool": {"must": {"bool": exact}, "filter": visible}}, "sort": BY_SCORE}

    return Shape(
        "ElasticSuite",
        "Smile-SA/elasticsuite: src/module-elasticsuite-core/etc/elasticsuite_analysis.xml, "
        "etc/elasticsuite_relevance.xml, Index/Mapping.php, "
        "Search/Request/Query/Fulltext/QueryBuilder.php",
        index,
        documents,
        body,
    )


def auto_query(text: str) -> str:
    """What django-haystack's search form makes of text: quotes and a leading minus are syntax."""
    parts = []
    for position, piece in enumerate(re.split(r'"(.*?)"', text)):
        if position % 2:
            parts += [f'"{escape(piece)}"'] if piece else []
        else:
            parts += [
                f"NOT {escape(word[1:])}" if word[0] == "-" and word[1:] else escape(word)
                for word in piece.split()
            ]
    return f"({' '.join(parts)})" if parts else ""


def autocomplete(text: str) -> str:
    """What django-haystack's `autocomplete` makes of text: one required clause for each word."""
    clauses = [f"content_auto:({word})" for word in escape(text).split()]
    return f"({' AND '.join(clauses)})" if len(clauses) > 1 else "".join(clauses)


def django_haystack(name: str, query: Callable[[str], str], grams: str | None = None) -> Shape:
    analysis = {
        "analyzer": {
            "ngram_analyzer": chain("haystack_ngram", "lowercase"),
            "edgengram_analyzer": chain("haystack_edgengram", "lowercase"),
        },
        "filter": {
            "haystack_ngram": {"type": "ngram", "min_gram": 3, "max_gram": 4},
            "haystack_edgengram": {"type": "edge_ngram", "min_gram": 2, "max_gram": 15},
        },
    }
    # There is no search analyzer, so the query is cut into grams too.
    fields = {"text": text_field("snowball")}
    fields |= {"content_auto": text_field(grams)} if grams else {}

    def documents(item: Item) -> list[dict]:
        model = {"django_ct": "shop.product", "django_id": item.id}
        return [{"_id": item.id, **model, **dict.fromkeys(fields, whole_text(item))}]

    def body(text: str) -> dict:
        parsed = {
            "query": query(text),
            "default_field": "text",
            "default_operator": "AND",
            "analyze_wildcard": True,
            "fuzziness": "AUTO",
        }
        models = {"terms": {"django_ct": ["shop.product"]}}
        return {"query": {"bool": {"must": {"query_string": parsed}, "filter": models}}}

    return Shape(
        name,
        "django-haystack 3.4.0: haystack/backends/elasticsearch7_backend.py, "
        "elasticsearch_backend.py, haystack/inputs.py, query.py",
        index_body({"django_ct": KEYWORD, "django_id": KEYWORD, **fields}, analysis),
        documents,
        body,
    )


def elasticpress() -> Shape:
    """The algorithm named `default`, the fuzzy one, with weighting by date."""
    stem = ("lowercase", "ep_stop", "ewp_snowball")
    analysis = {
        "analyzer": {
            "default": chain("ewp_word_delimiter", *stem, char_filter=["html_strip"]),
            "default_search": chain(*stem, char_filter=["html_strip"]),
        },
        "filter": {
            "ewp_word_delimiter": {"type": "word_delimiter_graph", "preserve_original": True},
            "ep_stop": {"type": "stop", "ignore_case": True, "stopwords": "_english_"},
            "ewp_snowball": {"type": "snowball", "language": "english"},
        },
        "normalizer": {
            "lowerasciinormalizer": {"type": "custom", "filter": ["lowercase", "asciifolding"]}
        },
    }
    raw = {**KEYWORD, "ignore_above": 10922}
    sortable = raw | {"normalizer": "lowerasciinormalizer"}
    properties = {
        "post_title": text_field(
            fields={"post_title": text_field("standard"), "raw": raw, "sortable": sortable}
        ),
        "post_excerpt": text_field(),
        "post_content": text_field(),
        "post_type": text_field(fields={"post_type": text_field(), "raw": KEYWORD}),
        "post_status": KEYWORD,
        "post_date_gmt": {"type": "date", "format": "yyyy-MM-dd HH:mm:ss"},
    }

    def documents(item: Item) -> list[dict]:
        post = {"post_title": item.title, "post_excerpt": "", "post_content": item.text}
        state = {"post_type": "post", "post_status": "publish"}
        # The decay counts from today. Old posts all get its floor, so runs can be repeated.
        return [{"_id": item.id, **post, **state, "post_date_gmt": "2020-01-01 00:00:00"}]

    def body(text: str) -> dict:
        fields = ["post_title", "post_excerpt", "post_content"]
        ways = [
            multi_match(text, fields, type="phrase", boost=4),
            multi_match(text, fields, operator="and", fuzziness=0, boost=2),
            multi_match(text, fields, fuzziness=1),
        ]
        decay = {"post_date_gmt": {"scale": "14d", "decay": 0.25, "offset": "7d"}}
        recent = {
            "query": {"bool": {"should": ways}},
            "functions": [{"exp": decay}, {"weight": 0.001}],
            "score_mode": "sum",
            "boost_mode": "multiply",
        }
        public = [
            {"terms": {"post_type.raw": ["post", "page"]}},
            {"term": {"post_status": "publish"}},
        ]
        return {
            "query": {"function_score": recent},
            "post_filter": {"bool": {"must": public}},
            "sort": BY_SCORE,
        }

    return Shape(
        "ElasticPress",
        "10up/ElasticPress: includes/mappings/post/7-0.php, "
        "includes/classes/SearchAlgorithm/DefaultAlgorithm.php, Indexable/Post/Post.php, "
        "and the search feature's weight_recent",
        index_body(properties, analysis, date_detection=False),
        documents,
        body,
    )


def wagtail() -> Shape:
    """A search of all live pages."""
    analysis = {
        "analyzer": {"edgengram_analyzer": chain("asciifolding", "lowercase", "edgengram")},
        "filter": {"edgengram": {"type": "edge_ngram", "min_gram": 1, "max_gram": 15}},
    }
    prefixes = text_field("edgengram_analyzer", search_analyzer="standard")
    properties = {
        "pk": {**KEYWORD, "store": True},
        "content_type": KEYWORD,
        "live_filter": {"type": "boolean"},
        # A boosted field is also copied to a catch-all for its boost.
        "title": text_field(copy_to=["_all_text", "_all_text_boost_2_0"]),
        "blog_blogpage__body": text_field(copy_to="_all_text"),
        "_all_text": text_field(),
        "_all_text_boost_2_0": text_field(),
        "title_edgengrams": prefixes,
        "_edgengrams": prefixes,
    }

    def documents(item: Item) -> list[dict]:
        page = {"pk": item.id, "content_type": ["blog.BlogPage", "wagtailcore.Page"]}
        titles = dict.fromkeys(("title", "title_edgengrams", "_edgengrams"), item.title)
        return [
            {"_id": item.id, "blog_blogpage__body": item.text, "live_filter": True} | page | titles
        ]

    def body(text: str) -> dict:
        match = multi_match(text, ["_all_text", "_all_text_boost_2_0^2.0"])
        live = [{"match": {"content_type": "wagtailcore.Page"}}, {"term": {"live_filter": True}}]
        query = {"bool": {"must": match, "filter": live}}
        return {"query": query, "_source": False, "stored_fields": ["pk"]}

    return Shape(
        "Wagtail",
        "wagtail 7.0: wagtail/search/backends/elasticsearch7.py, wagtail/models/pages.py",
        index_body(properties, analysis),
        documents,
        body,
    )


def magento() -> Shape:
    """The storefront's quick search."""
    # Each word is indexed both whole and stemmed.
    stem = ("lowercase", "keyword_repeat", "asciifolding", "default_stemmer", "unique_stem")
    analysis = {
        "analyzer": {
            "default": chain(*stem, char_filter=["html_strip"]),
            "prefix_search": chain("lowercase", "asciifolding", char_filter=["html_strip"]),
            "sku": chain(*stem, tokenizer="keyword"),
            "sku_prefix_search": chain("lowercase", "asciifolding", tokenizer="keyword"),
        },
        "filter": {
            "default_stemmer": {"type": "stemmer", "language": "english"},
            "unique_stem": {"type": "unique", "only_on_same_position": True},
        },
    }
    weights = {"name": 5, "sku": 6, "description": 1, "manufacturer_value": 1}
    properties = {
        "_search": text_field(),
        "name": text_field(copy_to="_search", fields={"sort_name": KEYWORD}),
        "sku": text_field("sku", copy_to="_search"),
        "description": text_field(copy_to="_search"),
        "manufacturer_value": text_field(copy_to="_search"),
        "visibility": INTEGER,
    }

    def documents(item: Item) -> list[dict]:
        labels = {"sku": item.sku, "manufacturer_value": item.brand, "visibility": 4}
        return [{"_id": item.id, "name": item.title, "description": item.text, **labels}]

    def body(text: str) -> dict:
        quoted = re.fullmatch(r'"(.*)"', text)
        kind, words = ("match_phrase", quoted[1]) if quoted else ("match", text)

        def clause(kind: str, field: str, **options) -> dict:
            # The request's own boost of 1 is added to the attribute's weight.
            return {kind: {field: {"query": words, "boost": 1 + weights.get(field, 1), **options}}}

        # The catch-all comes twice: once for the search, once for the partial search.
        should = [clause(kind, field) for field in ("_search", *weights, "_search")]
        should.append(clause("match_phrase_prefix", "name", analyzer="prefix_search"))
        should.append(clause("match_phrase_prefix", "sku", analyzer="sku_prefix_search"))
        visible = [{"terms": {"visibility": ["3", "4"]}}]
        return {
            "query": {"bool": {"must": visible, "should": should, "minimum_should_match": 1}},
            "stored_fields": ["_id", "_score"],
            "sort": BY_SCORE,
        }

    return Shape(
        "Magento 2",
        "magento/magento2: app/code/Magento/CatalogSearch/etc/search_request.xml, "
        "Elasticsearch/Model/Adapter/Index/Builder.php, "
        "Elasticsearch/SearchAdapter/Query/Builder/MatchQuery.php",
        index_body(properties, analysis),
        documents,
        body,
    )


def deepset_haystack() -> Shape:
    """The BM25 retriever with fuzziness turned on. The vector field needs a plugin: it's absent."""
    strings = {"strings": {"match_mapping_type": "string", "mapping": KEYWORD}}

    def documents(item: Item) -> list[dict]:
        meta = {"brand": item.brand, "category": item.category, "sku": item.sku}
        return [{"_id": item.id, "id": item.id, "content": whole_text(item), **meta}]

    def body(text: str) -> dict:
        # No fields are named, so the keyword metadata is searched along with the content.
        match = {"query": text, "type": "most_fields", "operator": "OR", "fuzziness": "AUTO"}
        query = {"bool": {"must": [{"multi_match": match}]}}
        return {"query": query, "_source": {"excludes": ["embedding"]}}

    return Shape(
        "deepset Haystack",
        "opensearch-haystack 9.0.0: haystack_integrations/document_stores/opensearch/"
        "document_store.py",
        index_body({"content": text_field()}, dynamic_templates=[strings]),
        documents,
        body,
    )


def nextcloud() -> Shape:
    """A search of one user's files, whose names are the titles."""
    offsets = {"term_vector": "with_positions_offsets"}
    # The access filter asks for a `keyword` subfield, which only dynamic mapping provides, so
    # `owner` and `users` are left to it.
    properties = {
        "title": text_field("keyword", copy_to="combined", **offsets),
        "content": text_field("analyzer", copy_to="combined", **offsets),
        "combined": text_field("analyzer", **offsets),
        "provider": KEYWORD,
    }
    names = ("title", "share_names.ada")

    def documents(item: Item) -> list[dict]:
        file = {"title": item.title, "content": item.text, "parts": {"comments": ""}}
        access = {"owner": "ada", "users": ["ada"], "share_names": {"ada": item.title}}
        return [{"_id": item.id, "provider": "files", **file, **access}]

    def body(text: str) -> dict:
        groups: dict[str, list[dict]] = {}
        for sign, token in re.findall(r'([-+]?)("[^"]*"(?!\S)|\S*)', text.lower()):
            word = token.replace('"', "")
            if not word:
                continue
            kind = "match" if token[0] == '"' and " " not in word else "match_phrase_prefix"
            clauses = [{kind: {field: word}} for field in ("content", *names)]
            clauses += [{"wildcard": {field: f"*{word}*"}} for field in names]
            # Nextcloud sends this one unescaped, and a stray bracket then fails the search.
            clauses.append({"query_string": {"fields": ["parts.comments"], "query": escape(word)}})
            occur = {"+": "must", "-": "must_not", "": "should"}[sign]
            groups.setdefault(occur, []).extend(
                [{"bool": {"should": clauses}}] if sign == "+" else clauses
            )
        readers = [("owner.keyword", "ada"), ("users.keyword", "ada"), ("users.keyword", "__all")]
        filters = [
            {"bool": {"must": {"term": {"provider": "files"}}}},
            {"bool": {"should": [{"term": {field: who}} for field, who in readers]}},
        ]
        marked = {"content": {}, "parts.comments": {}}
        # Nextcloud sends no search for text without words.
        words = {"bool": groups} if groups else {"match_none": {}}
        return {
            "query": {"bool": {"must": words, "filter": filters}},
            "highlight": {"fields": marked, "pre_tags": [""], "post_tags": [""]},
            "_source": {"excludes": ["content"]},
        }

    return Shape(
        "Nextcloud",
        "nextcloud/fulltextsearch_elasticsearch: lib/Service/IndexMappingService.php, "
        "SearchMappingService.php, lib/Model/QueryContent.php; "
        "nextcloud/files_fulltextsearch: lib/Service/SearchService.php",
        index_body(properties, {"analyzer": {"analyzer": chain("lowercase", "stop", "kstem")}}),
        documents,
        body,
    )


FRAMEWORKS: list[Shape] = [
    searchkick(),
    elasticsuite(),
    django_haystack("django-haystack", auto_query),
    django_haystack("django-haystack, edge n-grams", autocomplete, "edgengram_analyzer"),
    django_haystack("django-haystack, n-grams", autocomplete, "ngram_analyzer"),
    elasticpress(),
    wagtail(),
    magento(),
    deepset_haystack(),
    nextcloud(),
]

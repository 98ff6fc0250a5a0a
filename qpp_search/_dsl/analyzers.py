"""Whether an analyzer reads each word by itself, whatever stands around it.

No trial can show that: a synonym may join any two words. So it is taken from the index's settings,
and any part that is not listed here is assumed to join them.
"""

from enum import IntEnum

from qpp_search._dsl import Json
from qpp_search._dsl.source import as_list

_ANALYZERS = """
default standard simple whitespace stop classic snowball arabic armenian basque bengali brazilian
bulgarian catalan czech danish dutch english estonian finnish french galician german greek hindi
hungarian indonesian irish italian latvian lithuanian norwegian persian portuguese romanian russian
sorani spanish swedish turkish
"""
_TOKENIZERS = "standard whitespace letter lowercase classic"
_FILTERS = """
apostrophe arabic_normalization asciifolding cjk_width classic decimal_digit dictionary_decompounder
elision german_normalization hindi_normalization hunspell hyphenation_decompounder icu_folding
icu_normalizer indic_normalization keyword_marker keyword_repeat kstem lowercase
persian_normalization porter_stem remove_duplicates scandinavian_folding scandinavian_normalization
snowball stemmer stemmer_override stop trim uppercase word_delimiter_graph
"""
_PARTICULAR = ("whitespace", "classic", "irish", "turkish", "snowball")  # about case or a last dot


class WordReading(IntEnum):
    """Words are what white space sets apart."""

    JOINED = 0  # a token may depend on other words
    ALONE = 1  # a text's tokens are those of its words
    PLAIN = 2  # and neither ASCII capitals nor a word's final comma or dot change them


def analysis_in(settings: Json) -> Json:
    """The part of an index's flat settings that defines its analyzers."""
    prefix = "index.analysis."
    return {key[len(prefix) :]: value for key, value in settings.items() if key.startswith(prefix)}


def word_reading(analysis: Json, analyzer: str) -> WordReading:
    """How far this analyzer of an index can be trusted to read each word alone."""

    def kind(group: str, name: str) -> object:
        return analysis.get(f"{group}.{name}.type", name)

    own = f"analyzer.{analyzer}"
    if analysis.get(f"{own}.type", "custom") != "custom" or f"{own}.tokenizer" not in analysis:
        is_alone = kind("analyzer", analyzer) in _ANALYZERS.split()
        is_plain = kind("analyzer", analyzer) not in _PARTICULAR
    else:
        tokenizer = kind("tokenizer", analysis[f"{own}.tokenizer"])
        filters = as_list(analysis.get(f"{own}.filter"))
        is_alone = (
            not analysis.get(f"{own}.char_filter")
            and tokenizer in _TOKENIZERS.split()
            and all(kind("filter", name) in _FILTERS.split() for name in filters)
        )
        lowers = filters[:1] == ["lowercase"] and "filter.lowercase.type" not in analysis
        is_plain = lowers and tokenizer == "standard"
    return WordReading(is_alone * (1 + is_plain))

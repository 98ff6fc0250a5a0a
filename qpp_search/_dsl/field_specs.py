"""The two replies that describe an index's fields, each as one flat table of settings."""

from qpp_search._dsl import Json

# All that is read of `_mapping/field/*`.
FIELD_PATHS = ",".join(
    f"*.mappings.*.mapping.*.{key}"
    for key in (
        *("type", "analyzer", "search_analyzer", "index", "store", "term_vector", "copy_to"),
        *("path", "enabled", "includes", "excludes", "timestamp_field", "format", "raw_field_type"),
        *("data_type", "element_type"),
    )
)


def specs_of_fields(mappings: Json) -> dict[str, Json]:
    """From an index's part of `_mapping/field/*`."""
    return {
        name: _as_searched(spec)
        for name, entry in mappings.items()
        for spec in entry["mapping"].values()
    }


def specs_of_mapping(mappings: Json) -> dict[str, Json]:
    """From its part of `_mapping`."""
    meta = ("_source", "_data_stream_timestamp")
    specs = {name: mappings[name] for name in meta if name in mappings}
    pending = [*mappings.get("properties", {}).items()]
    while pending:
        name, spec = pending.pop()
        if spec.get("type", "object") not in ("object", "nested"):
            specs[name] = _as_searched(spec)
        inner = spec.get("properties", {}) | spec.get("fields", {})
        pending += [(f"{name}.{key}", each) for key, each in inner.items()]
    return specs


def _as_searched(spec: Json) -> Json:
    """OpenSearch's `semantic` type calls its model only for a `neural` query."""
    is_wrapper = spec.get("type") == "semantic"
    return spec | {"type": spec.get("raw_field_type", "text")} if is_wrapper else spec

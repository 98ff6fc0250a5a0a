"""An OpenSearch node with the real security plugin, and a way to give it users."""

import json
from contextlib import contextmanager

import trustme
from cryptography.hazmat.primitives import serialization

from qpp_search.launcher import start_node

PASSWORD = "A long phrase, 4 tests"
# What the production guide asks for.
ON_INDEX = ["read", "indices:monitor/settings/get"]
ON_CLUSTER = [
    "cluster_composite_ops_ro",
    "indices:data/read/search/template/render",
    "cluster:admin/search/pipeline/get",
]
_SETTINGS = {
    "ssl.transport.pemcert_filepath": "node.pem",
    "ssl.transport.pemkey_filepath": "node.key",
    "ssl.transport.pemtrustedcas_filepath": "ca.pem",
    "ssl.transport.enforce_hostname_verification": False,
    "allow_default_init_securityindex": True,
    "restapi.roles_enabled": ["all_access"],
}
_BASIC = {
    "order": 0,
    "http_enabled": True,
    "http_authenticator": {"type": "basic", "challenge": False},
    "authentication_backend": {"type": "intern"},
}
# A request with no credentials may do anything, so one that lost its user's would see too much.
_CONFIG = {
    ("config", "config"): {
        "config": {
            "dynamic": {"http": {"anonymous_auth_enabled": True}, "authc": {"basic": _BASIC}}
        }
    },
    ("roles_mapping", "rolesmapping"): {"all_access": {"users": ["opendistro_security_anonymous"]}},
    ("internal_users", "internalusers"): {},
}


@contextmanager
def secured_node(**options):
    """Gives its URL. Only the traffic between nodes has TLS, which the plugin insists on."""
    authority = trustme.CA()
    issued = authority.issue_cert("localhost")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    files = {
        "ca.pem": authority.cert_pem.bytes().decode(),
        "node.pem": issued.cert_chain_pems[0].bytes().decode(),
        "node.key": key.private_bytes(*form, serialization.NoEncryption()).decode(),
    }
    for (name, kind), content in _CONFIG.items():
        meta = {"_meta": {"type": kind, "config_version": 2}}
        files[f"opensearch-security/{name}.yml"] = json.dumps(meta | content)
    settings = {f"plugins.security.{name}": value for name, value in _SETTINGS.items()}
    plugins = ["opensearch-knn", "opensearch-security"]
    with start_node("2.19", settings=settings, plugins=plugins, files=files, **options) as node:
        yield node.url


def add_user(admin, name, on_index=ON_INDEX, on_cluster=ON_CLUSTER, **limits):
    """Gives its `http_auth`. `limits` are `dls` and `fls`."""
    grant = {"index_patterns": ["qpp-*"], "allowed_actions": on_index, **limits}
    role = {"cluster_permissions": on_cluster, "index_permissions": [grant]}
    user = {"password": PASSWORD, "opendistro_security_roles": [name]}
    for kind, body in (("roles", role), ("internalusers", user)):
        admin.transport.perform_request("PUT", f"/_plugins/_security/api/{kind}/{name}", body=body)
    return name, PASSWORD

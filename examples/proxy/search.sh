#!/usr/bin/env bash
# Indexes a document through the proxy, searches, and prints the difficulty: search.sh URL INDEX
set -euo pipefail
url=$1 index=$2

curl --silent --show-error --fail --output /dev/null -X PUT "$url/$index/_doc/1?refresh=true" \
    --json '{"text": "How to find your tracking number"}'

curl --silent --show-error --fail --output /dev/null "$url/$index/_search" \
    --header 'X-Qpp-Query-Id: q-17' \
    --json '{"query": {"match": {"text": "tracking number"}}}' \
    --write-out '%header{x-qpp-difficulty}\n'

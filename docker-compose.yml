# OpenSearch and the proxy for development, without authentication, so on loopback only.
services:
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      cluster.routing.allocation.disk.threshold_enabled: "false"
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms512m -Xmx512m
    ports:
      - 127.0.0.1:9200:9200
    healthcheck:
      test: [CMD, curl, --silent, --fail, "http://127.0.0.1:9200/_cluster/health"]
      interval: 3s
      retries: 60

  proxy:
    build: .
    # It listens on all of the container's addresses. The host offers it on loopback only.
    command: [proxy, --url, "http://opensearch:9200", --listen, "0.0.0.0:9201"]
    ports:
      - 127.0.0.1:9201:9201
    depends_on:
      opensearch:
        condition: service_healthy
    stop_grace_period: 60s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:9201/_qpp/health")
      interval: 10s

# OpenSearch for development, without authentication, so on loopback only.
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

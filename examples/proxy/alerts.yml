# Prometheus rules for the proxy. The thresholds are starting points: set them from your traffic.
groups:
  - name: qpp-search
    rules:
      - alert: QppManyHardSearches
        expr: |
          sum by (job) (rate(qpp_searches_total{hard="true"}[30m]))
            / sum by (job) (rate(qpp_searches_total{hard!="unknown"}[30m])) > 0.4
          and sum by (job) (increase(qpp_searches_total{hard!="unknown"}[30m])) > 200
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 40% of searches look hard. Run qpp-search report on the log.

      - alert: QppVerdictsMissing
        expr: |
          sum by (job) (rate(qpp_searches_total{hard="unknown", status!="skipped"}[10m])
              or rate(qpp_searches_total{reason="shed"}[10m]))
            / sum by (job) (rate(qpp_searches_total{reason!="not_sampled"}[10m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 20% of searches should get a verdict and do not. See their reason label.

      - alert: QppEngineUnreachable
        expr: |
          sum by (job) (rate(qpp_errors_total{type=~"upstream_.*"}[5m]))
            / sum by (job) (rate(qpp_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests fail between the proxy and the engine.

      - alert: QppLogDropsRecords
        expr: |
          sum by (job) (increase(qpp_log_dropped_total[10m]))
            + sum by (job) (increase(qpp_background_dropped_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Searches are missing from the log. Check its disk, or lower --sample.

# Each rule fires for the job "bad", and stays quiet for the job "good".
rule_files: [../../examples/proxy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'qpp_searches_total{job="bad",status="ok",reason="none",hard="true"}', values: 0+50x60}
      - {series: 'qpp_searches_total{job="bad",status="ok",reason="none",hard="false"}', values: 0+50x60}
      - {series: 'qpp_searches_total{job="bad",status="skipped",reason="shed",hard="unknown"}', values: 0+20x60}
      - {series: 'qpp_searches_total{job="bad",status="partial",reason="deadline",hard="unknown"}', values: 0+20x60}
      - {series: 'qpp_requests_total{job="bad",kind="search",code="2xx"}', values: 0+140x60}
      - {series: 'qpp_errors_total{job="bad",type="upstream_failed"}', values: 0+5x60}
      - {series: 'qpp_log_dropped_total{job="bad"}', values: 0+1x60}
      - {series: 'qpp_background_dropped_total{job="bad"}', values: 0+0x60}
      - {series: 'qpp_searches_total{job="good",status="ok",reason="none",hard="true"}', values: 0+20x60}
      - {series: 'qpp_searches_total{job="good",status="ok",reason="none",hard="false"}', values: 0+80x60}
      - {series: 'qpp_searches_total{job="good",status="skipped",reason="not_sampled",hard="unknown"}', values: 0+900x60}
      - {series: 'qpp_requests_total{job="good",kind="search",code="2xx"}', values: 0+1000x60}
      - {series: 'qpp_errors_total{job="good",type="not_a_search"}', values: 0+500x60}
      - {series: 'qpp_log_dropped_total{job="good"}', values: 0+0x60}
      - {series: 'qpp_background_dropped_total{job="good"}', values: 0+0x60}
    promql_expr_test:
      - expr: count by (job, alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{job="bad",alertname="QppManyHardSearches"}', value: 1}
          - {labels: '{job="bad",alertname="QppVerdictsMissing"}', value: 1}
          - {labels: '{job="bad",alertname="QppEngineUnreachable"}', value: 1}
          - {labels: '{job="bad",alertname="QppLogDropsRecords"}', value: 1}

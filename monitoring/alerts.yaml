# Prometheus rules for runtimes that are scraped as the job "cast". docs/observability.md describes them.
groups:
  - name: cast
    rules:
      - alert: CastDown
        expr: up{job="cast"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. See whether it runs, and has this METRICS_TOKEN."

      - alert: CastRestarting
        expr: changes(process_start_time_seconds{job="cast"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. See its log and its memory limit."

      - alert: CastCannotStore
        expr: increase(cast_storage_failures_total{job="cast"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot store runs. See its log and its disk."

      - alert: CastMCPServerDown
        expr: avg_over_time(cast_mcp_server_up{job="cast"}[5m]) < 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The MCP server {{ $labels.server }} of {{ $labels.instance }} is down. /admin/gateway/servers says why."

      # A share alone would make one failure of a quiet agent an alert, so these also take a count.
      - alert: CastRunsFailing
        expr: |
          sum by (instance) (increase(cast_run_duration_seconds_count{job="cast", state="failed"}[10m])) >= 5
          > 0.1 * sum by (instance) (increase(cast_run_duration_seconds_count{job="cast", state=~"completed|failed"}[10m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over a tenth of the runs on {{ $labels.instance }} fail. See /admin/runs?state=failed."

      - alert: CastRunsRefused
        expr: increase(cast_runs_rejected_total{job="cast", reason="busy"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses messages, since it has CAST_MAX_RUNS runs going."

      # 502 is left out: it tells of a run or of another service that failed.
      - alert: CastServerErrors
        expr: |
          sum by (instance) (increase(cast_http_request_duration_seconds_count{job="cast", route!~"/health|/ready|/metrics", status=~"500|503"}[10m])) >= 5
          > 0.05 * sum by (instance) (increase(cast_http_request_duration_seconds_count{job="cast", route!~"/health|/ready|/metrics"}[10m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of the requests to {{ $labels.instance }} get 500 or 503. See its log and its disk."

      # No retry mends these, so one is enough. The first makes a new series, in which increase sees nothing.
      - alert: CastModelUnusable
        expr: |
          increase(cast_model_call_duration_seconds_count{job="cast", outcome=~"no_key|misconfigured|unauthorized|no_credit|no_model"}[15m]) > 0
          or (
            cast_model_call_duration_seconds_count{job="cast", outcome=~"no_key|misconfigured|unauthorized|no_credit|no_model"}
            unless last_over_time(cast_model_call_duration_seconds_count{job="cast"}[1d] offset 15m)
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use {{ $labels.model }}: {{ $labels.outcome }}."

      - alert: CastModelFailing
        expr: |
          sum by (instance, model) (increase(cast_model_call_duration_seconds_count{job="cast", outcome=~"rate_limited|unavailable"}[10m])) >= 5
          > 0.05 * sum by (instance, model) (increase(cast_model_call_duration_seconds_count{job="cast"}[10m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the calls from {{ $labels.instance }} to {{ $labels.model }} fail after retries. Add brain.fallbacks."

      - alert: CastModelSlow
        expr: histogram_quantile(0.5, sum by (instance, model, le) (rate(cast_model_first_token_seconds_bucket{job="cast"}[10m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Half of the calls from {{ $labels.instance }} to {{ $labels.model }} wait over 30 seconds for a first token."

      - alert: CastToolFailing
        expr: |
          sum by (instance, tool) (increase(cast_tool_call_duration_seconds_count{job="cast", outcome="error"}[15m])) >= 10
          > 0.5 * sum by (instance, tool) (increase(cast_tool_call_duration_seconds_count{job="cast"}[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Most calls of {{ $labels.tool }} on {{ $labels.instance }} fail."

      - alert: CastSpendingJumped
        expr: |
          sum by (instance) (increase(cast_cost_dollars_total{job="cast"}[1h])) > 5
          unless sum by (instance) (increase(cast_cost_dollars_total{job="cast"}[1h]))
            <= sum by (instance) (increase(cast_cost_dollars_total{job="cast"}[1d] offset 1h))
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} spent more in an hour than in the day before. harness.limits.cost_per_day sets a limit."

      - alert: CastDescriptorsLow
        expr: process_open_fds{job="cast"} > 0.8 * process_max_fds{job="cast"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used over 80% of its file descriptors. Raise its hard limit."

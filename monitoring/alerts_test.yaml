# For `promtool test rules`. In each test the instance "bad" has the fault, and the others come close to it.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="cast", instance="bad"}', values: 1 1 0 0 0 0 1}
      - {series: 'up{job="cast", instance="upgraded"}', values: 1 1 1 1 0 1 1}
      - {series: 'up{job="other", instance="other"}', values: 0x6}
    alert_rule_test:
      - {alertname: CastDown, eval_time: 3m}
      - alertname: CastDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: cast, instance: bad}
            exp_annotations: {summary: "bad cannot be scraped. See whether it runs, and has this METRICS_TOKEN."}
      - {alertname: CastDown, eval_time: 6m}

  - interval: 5m
    input_series:
      - {series: 'process_start_time_seconds{job="cast", instance="bad"}', values: 1 2 3 4x10}
      - {series: 'process_start_time_seconds{job="cast", instance="upgraded"}', values: 1 2 3x11}
    alert_rule_test:
      - alertname: CastRestarting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: cast, instance: bad}
            exp_annotations: {summary: "bad keeps restarting. See its log and its memory limit."}
      - {alertname: CastRestarting, eval_time: 45m}

  - interval: 1m
    input_series:
      - {series: 'cast_storage_failures_total{job="cast", instance="bad"}', values: 0 0 1x10}
      - {series: 'cast_storage_failures_total{job="cast", instance="restarted"}', values: 7 0x11}
    alert_rule_test:
      - alertname: CastCannotStore
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: cast, instance: bad}
            exp_annotations: {summary: "bad cannot store runs. See its log and its disk."}
      - {alertname: CastCannotStore, eval_time: 10m}

  - interval: 1m
    input_series:
      - {series: 'cast_mcp_server_up{job="cast", instance="bad", server="crashing"}', values: 0 0 0 1 0 0 0 0 1 0 0}
      - {series: 'cast_mcp_server_up{job="cast", instance="bad", server="slow"}', values: 0 0 1x8}
    alert_rule_test:
      - {alertname: CastMCPServerDown, eval_time: 4m}
      - alertname: CastMCPServerDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: cast, instance: bad, server: crashing}
            exp_annotations: {summary: "The MCP server crashing of bad is down. /admin/gateway/servers says why."}

  - interval: 1m
    input_series:
      - {series: 'cast_run_duration_seconds_count{job="cast", instance="bad", state="failed"}', values: 0+2x20}
      - {series: 'cast_run_duration_seconds_count{job="cast", instance="bad", state="completed"}', values: 0+10x20}
      - {series: 'cast_run_duration_seconds_count{job="cast", instance="bad", state="input-required"}', values: 0+50x20}
      - {series: 'cast_run_duration_seconds_count{job="cast", instance="busy", state="failed"}', values: 0+2x20}
      - {series: 'cast_run_duration_seconds_count{job="cast", instance="busy", state="completed"}', values: 0+20x20}
      - {series: 'cast_run_duration_seconds_count{job="cast", instance="quiet", state="failed"}', values: 0x10 2x10}
    alert_rule_test:
      - {alertname: CastRunsFailing, eval_time: 5m}
      - alertname: CastRunsFailing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "Over a tenth of the runs on bad fail. See /admin/runs?state=failed."}

  - interval: 1m
    input_series:
      - {series: 'cast_runs_rejected_total{job="cast", instance="bad", reason="busy"}', values: 0 0 1x10}
      - {series: 'cast_runs_rejected_total{job="cast", instance="upgraded", reason="draining"}', values: 0 0 9x10}
    alert_rule_test:
      - alertname: CastRunsRefused
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: cast, instance: bad, reason: busy}
            exp_annotations: {summary: "bad refuses messages, since it has CAST_MAX_RUNS runs going."}
      - {alertname: CastRunsRefused, eval_time: 10m}

  - interval: 1m
    input_series:
      - {series: 'cast_http_request_duration_seconds_count{job="cast", instance="bad", route="/query", status="503"}', values: 0+1x20}
      - {series: 'cast_http_request_duration_seconds_count{job="cast", instance="bad", route="/query", status="200"}', values: 0+10x20}
      - {series: 'cast_http_request_duration_seconds_count{job="cast", instance="bad", route="/health", status="200"}', values: 0+60x20}
      - {series: 'cast_http_request_duration_seconds_count{job="cast", instance="busy", route="/query", status="500"}', values: 0+1x20}
      - {series: 'cast_http_request_duration_seconds_count{job="cast", instance="busy", route="/query", status="200"}', values: 0+30x20}
      - {series: 'cast_http_request_duration_seconds_count{job="cast", instance="draining", route="/ready", status="503"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: CastServerErrors, eval_time: 5m}
      - alertname: CastServerErrors
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "Over 5% of the requests to bad get 500 or 503. See its log and its disk."}

  # It fires for the first failure and for a later one, and not for an old one after a gap in the scrapes.
  - interval: 5m
    input_series:
      - {series: 'cast_model_call_duration_seconds_count{job="cast", instance="bad", model="m", outcome="no_credit"}', values: _ 1x4 _x6 1 1 1 2}
      - {series: 'cast_model_call_duration_seconds_count{job="cast", instance="limited", model="m", outcome="rate_limited"}', values: 0+1x15}
    alert_rule_test:
      - alertname: CastModelUnusable
        eval_time: 5m
        exp_alerts: &unusable
          - exp_labels: {severity: critical, job: cast, instance: bad, model: m, outcome: no_credit}
            exp_annotations: {summary: "bad cannot use m: no_credit."}
      - {alertname: CastModelUnusable, eval_time: 25m}
      - {alertname: CastModelUnusable, eval_time: 60m}
      - {alertname: CastModelUnusable, eval_time: 75m, exp_alerts: *unusable}

  - interval: 1m
    input_series:
      - {series: 'cast_model_call_duration_seconds_count{job="cast", instance="bad", model="m", outcome="unavailable"}', values: 0+1x20}
      - {series: 'cast_model_call_duration_seconds_count{job="cast", instance="bad", model="m", outcome="ok"}', values: 0+10x20}
      - {series: 'cast_model_call_duration_seconds_count{job="cast", instance="busy", model="m", outcome="rate_limited"}', values: 0+1x20}
      - {series: 'cast_model_call_duration_seconds_count{job="cast", instance="busy", model="m", outcome="ok"}', values: 0+30x20}
      - {series: 'cast_model_call_duration_seconds_count{job="cast", instance="canceling", model="m", outcome="interrupted"}', values: 0+9x20}
    alert_rule_test:
      - {alertname: CastModelFailing, eval_time: 5m}
      - alertname: CastModelFailing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, model: m}
            exp_annotations: {summary: "Over 5% of the calls from bad to m fail after retries. Add brain.fallbacks."}

  - interval: 1m
    input_series:
      - {series: 'cast_model_first_token_seconds_bucket{job="cast", instance="bad", model="m", le="30"}', values: 0+4x20}
      - {series: 'cast_model_first_token_seconds_bucket{job="cast", instance="bad", model="m", le="60"}', values: 0+10x20}
      - {series: 'cast_model_first_token_seconds_bucket{job="cast", instance="bad", model="m", le="+Inf"}', values: 0+10x20}
      - {series: 'cast_model_first_token_seconds_bucket{job="cast", instance="uneven", model="m", le="30"}', values: 0+6x20}
      - {series: 'cast_model_first_token_seconds_bucket{job="cast", instance="uneven", model="m", le="60"}', values: 0+10x20}
      - {series: 'cast_model_first_token_seconds_bucket{job="cast", instance="uneven", model="m", le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - {alertname: CastModelSlow, eval_time: 10m}
      - alertname: CastModelSlow
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, model: m}
            exp_annotations: {summary: "Half of the calls from bad to m wait over 30 seconds for a first token."}

  - interval: 1m
    input_series:
      - {series: 'cast_tool_call_duration_seconds_count{job="cast", instance="bad", tool="search", outcome="error"}', values: 0+3x30}
      - {series: 'cast_tool_call_duration_seconds_count{job="cast", instance="bad", tool="search", outcome="ok"}', values: 0+2x30}
      - {series: 'cast_tool_call_duration_seconds_count{job="cast", instance="bad", tool="bash", outcome="error"}', values: 0+3x30}
      - {series: 'cast_tool_call_duration_seconds_count{job="cast", instance="bad", tool="bash", outcome="ok"}', values: 0+4x30}
      - {series: 'cast_tool_call_duration_seconds_count{job="cast", instance="strict", tool="bash", outcome="denied"}', values: 0+9x30}
    alert_rule_test:
      - {alertname: CastToolFailing, eval_time: 15m}
      - alertname: CastToolFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, tool: search}
            exp_annotations: {summary: "Most calls of search on bad fail."}

  - interval: 20m
    input_series:
      - {series: 'cast_cost_dollars_total{job="cast", instance="bad", model="m"}', values: 0+0.05x72 10+10x2}
      - {series: 'cast_cost_dollars_total{job="cast", instance="new", model="m"}', values: _x73 10+10x2}
      - {series: 'cast_cost_dollars_total{job="cast", instance="steady", model="m"}', values: 0+10x75}
      - {series: 'cast_cost_dollars_total{job="cast", instance="cheap", model="m"}', values: 0x72 1+1x2}
    alert_rule_test:
      - {alertname: CastSpendingJumped, eval_time: 24h}
      - alertname: CastSpendingJumped
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "bad spent more in an hour than in the day before. harness.limits.cost_per_day sets a limit."}
          - exp_labels: {severity: warning, instance: new}
            exp_annotations: {summary: "new spent more in an hour than in the day before. harness.limits.cost_per_day sets a limit."}

  - interval: 1m
    input_series:
      - {series: 'process_open_fds{job="cast", instance="bad"}', values: 900x10}
      - {series: 'process_max_fds{job="cast", instance="bad"}', values: 1024x10}
      - {series: 'process_open_fds{job="cast", instance="roomy"}', values: 900x10}
      - {series: 'process_max_fds{job="cast", instance="roomy"}', values: 1200x10}
    alert_rule_test:
      - {alertname: CastDescriptorsLow, eval_time: 4m}
      - alertname: CastDescriptorsLow
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: cast, instance: bad}
            exp_annotations: {summary: "bad has used over 80% of its file descriptors. Raise its hard limit."}

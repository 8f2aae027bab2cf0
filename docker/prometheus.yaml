rule_files: [alerts.yaml]
scrape_configs:
  - job_name: cast
    scrape_interval: 15s
    authorization:
      credentials_file: /tmp/metrics.token
    static_configs:
      - targets: ["cast:8080"]

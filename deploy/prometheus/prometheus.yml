# Scrapes an instance that was started with `rota start --metrics :9464`.
#   prometheus --config.file=prometheus.yml --web.listen-address=127.0.0.1:9090
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: rota
    static_configs:
      - targets: ["127.0.0.1:9464"]

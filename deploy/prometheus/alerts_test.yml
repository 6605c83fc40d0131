# Each test checks that an alert fires for the instance `sick`, not too early, and for no other instance.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: RotaDown
    interval: 1m
    input_series:
      - series: 'up{instance="sick", job="rota"}'
        values: 1 0x10
      - series: 'up{instance="restarted", job="rota"}'
        values: 1 0 1x10
    alert_rule_test:
      - {alertname: RotaDown, eval_time: 2m}
      - alertname: RotaDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: sick, severity: critical, job: rota}
            exp_annotations:
              summary: "The instance does not answer. Its running tasks go on, and `rota start` resumes it."

  - name: RotaJournalStalled
    interval: 1m
    input_series:
      - series: 'rota_journal_stalled{instance="sick"}'
        values: 0 1x10
      - series: 'rota_journal_stalled{instance="well"}'
        values: 0x10
    alert_rule_test:
      - {alertname: RotaJournalStalled, eval_time: 1m}
      - alertname: RotaJournalStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: sick, severity: critical}
            exp_annotations:
              summary: "The journal cannot be written, so submissions are refused. Free some room, or run `rota purge`."

  - name: RotaPluginReplaced
    interval: 1m
    input_series:
      - series: 'rota_plugin_replaced{instance="sick"}'
        values: 0 1x10
      - series: 'rota_plugin_replaced{instance="well"}'
        values: 0x10
    alert_rule_test:
      - {alertname: RotaPluginReplaced, eval_time: 0m}
      - alertname: RotaPluginReplaced
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations:
              summary: "The plugin has failed, and fcfs stands in for it. `rota status` says why."

  - name: RotaWorkersUnreachable
    interval: 1m
    input_series:
      - series: 'rota_workers{instance="sick", path="/", state="unreachable"}'
        values: 0 2x10
      - series: 'rota_workers{instance="sick", path="/team", state="unreachable"}'
        values: 0 2x10
      - series: 'rota_workers{instance="well", state="up"}'
        values: 2x10
    alert_rule_test:
      - {alertname: RotaWorkersUnreachable, eval_time: 1m}
      - alertname: RotaWorkersUnreachable
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: sick, path: /, severity: warning, state: unreachable}
            exp_annotations:
              summary: "Workers are cut off, and will be given up after worker-timeout. `rota workers` names them."

  - name: RotaWorkerGone
    interval: 1m
    input_series:
      - series: 'rota_worker_down{path="/", worker="n1", state="gone", drained="no"}'
        values: 1x90
      - series: 'rota_worker_down{path="/", worker="n2", state="gone", drained="yes"}'
        values: 1x90
    alert_rule_test:
      - {alertname: RotaWorkerGone, eval_time: 0m}
      - alertname: RotaWorkerGone
        eval_time: 80m
        exp_alerts:
          - exp_labels: {path: /, worker: n1, state: gone, drained: "no", severity: warning}
            exp_annotations:
              summary: "Worker n1 has gone. Start it again, drain it, or run `rota workers --remove`."

  - name: RotaChildCannotStart
    interval: 1m
    input_series:
      - series: 'rota_child_waiting{path="/team/big"}'
        values: 1x90
      - series: 'rota_child_waiting{path="/team/late"}'
        values: 1 1 stale
    alert_rule_test:
      - {alertname: RotaChildCannotStart, eval_time: 4m}
      - alertname: RotaChildCannotStart
        eval_time: 80m
        exp_alerts:
          - exp_labels: {path: /team/big, severity: warning}
            exp_annotations:
              summary: "The child /team/big has yet to start. `rota why` in its parent gives the reason."

  - name: RotaQueueStuck
    interval: 1m
    input_series:
      - series: 'rota_tasks{instance="sick", state="pending"}'
        values: 5x20
      - series: 'rota_tasks{instance="sick", state="running"}'
        values: 0x20
      - series: 'rota_task_starts_total{instance="sick", kind="in_order"}'
        values: 7x20
      - series: 'rota_tasks{instance="long-tasks", state="pending"}'
        values: 5x20
      - series: 'rota_tasks{instance="long-tasks", state="running"}'
        values: 2x20
      - series: 'rota_task_starts_total{instance="long-tasks", kind="in_order"}'
        values: 7x20
      - series: 'rota_tasks{instance="short-tasks", state="pending"}'
        values: 5x20
      - series: 'rota_tasks{instance="short-tasks", state="running"}'
        values: 0x20
      - series: 'rota_task_starts_total{instance="short-tasks", kind="in_order"}'
        values: 0+50x20
    alert_rule_test:
      - {alertname: RotaQueueStuck, eval_time: 9m}
      - alertname: RotaQueueStuck
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning, state: pending}
            exp_annotations:
              summary: "Tasks wait, and none runs. `rota why` gives the reason."

  - name: RotaTasksFailing
    interval: 1m
    input_series:
      - series: 'rota_task_failures_total{instance="sick"}'
        values: 0x5 4+4x20
      - series: 'rota_task_ends_total{instance="sick"}'
        values: 0+10x25
      - series: 'rota_task_failures_total{instance="well"}'
        values: 0+1x25
      - series: 'rota_task_ends_total{instance="well"}'
        values: 0+10x25
      - series: 'rota_task_failures_total{instance="few-tasks"}'
        values: 0x10 2x15
      - series: 'rota_task_ends_total{instance="few-tasks"}'
        values: 0x10 2x15
    alert_rule_test:
      - {alertname: RotaTasksFailing, eval_time: 5m}
      - alertname: RotaTasksFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations:
              summary: "Over a quarter of the tasks fail or time out. See `rota jobs --state failed,timeout`."

  - name: RotaSchedulingBound
    interval: 1m
    input_series:
      - series: 'rota_overhead_seconds_total{instance="sick", term="execution", part="launch"}'
        values: 0+30x30
      - series: 'rota_compute_seconds_total{instance="sick"}'
        values: 0+60x30
      - series: 'rota_overhead_seconds_total{instance="well", term="execution", part="launch"}'
        values: 0+30x30
      - series: 'rota_compute_seconds_total{instance="well"}'
        values: 0+6000x30
      - series: 'rota_overhead_seconds_total{instance="idle", term="execution", part="launch"}'
        values: 0+0.1x30
      - series: 'rota_compute_seconds_total{instance="idle"}'
        values: 0x30
    alert_rule_test:
      - {alertname: RotaSchedulingBound, eval_time: 10m}
      - alertname: RotaSchedulingBound
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: sick, severity: info}
            exp_annotations:
              summary: "Rota's own time is over a tenth of the tasks'. `rota overhead` gives advice."

  - name: RotaSchedulingBound by one actor
    interval: 1m
    input_series:
      - series: 'rota_actor_busy_seconds_total{instance="sick", actor="policy"}'
        values: 0+55x30
      - series: 'rota_actor_busy_seconds_total{instance="sick", actor="queue"}'
        values: 0+2x30
      - series: 'rota_waiting_beside_room_seconds_total{instance="sick"}'
        values: 0+58x30
      - series: 'rota_start_delay_seconds_total{instance="sick"}'
        values: 0+30000x30
      - series: 'rota_compute_seconds_total{instance="sick"}'
        values: 0+6000x30
      - series: 'rota_actor_busy_seconds_total{instance="well", actor="policy"}'
        values: 0+20x30
      - series: 'rota_waiting_beside_room_seconds_total{instance="well"}'
        values: 0+25x30
      - series: 'rota_start_delay_seconds_total{instance="well"}'
        values: 0+100x30
      - series: 'rota_compute_seconds_total{instance="well"}'
        values: 0+600000x30
    alert_rule_test:
      - {alertname: RotaSchedulingBound, eval_time: 10m}
      - alertname: RotaSchedulingBound
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: sick, actor: policy, severity: info}
            exp_annotations:
              summary: "Ready tasks wait beside free room while the policy actor is busy. `rota overhead` gives advice."

  - name: RotaWorkerFailing
    interval: 1m
    input_series:
      - series: 'rota_worker_failing{instance="sick", worker="n4", state="up"}'
        values: 6x10
      - series: 'rota_worker_failing{instance="seen-to", worker="n4", state="drained"}'
        values: 6x10
    alert_rule_test:
      - {alertname: RotaWorkerFailing, eval_time: 0m}
      - alertname: RotaWorkerFailing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: sick, worker: n4, state: up, severity: warning}
            exp_annotations:
              summary: "Tasks keep failing on worker n4, and do well on others. Mend it, or run `rota drain`."

  - name: RotaCommitsSlow
    interval: 1m
    input_series:
      - series: 'rota_journal_commit_duration_seconds_bucket{instance="sick", le="0.3"}'
        values: 0+5x20
      - series: 'rota_journal_commit_duration_seconds_bucket{instance="sick", le="1"}'
        values: 0+10x20
      - series: 'rota_journal_commit_duration_seconds_bucket{instance="sick", le="+Inf"}'
        values: 0+10x20
      - series: 'rota_journal_commit_duration_seconds_bucket{instance="well", le="0.3"}'
        values: 0+10x20
      - series: 'rota_journal_commit_duration_seconds_bucket{instance="well", le="1"}'
        values: 0+10x20
      - series: 'rota_journal_commit_duration_seconds_bucket{instance="well", le="+Inf"}'
        values: 0+10x20
    alert_rule_test:
      - {alertname: RotaCommitsSlow, eval_time: 5m}
      - alertname: RotaCommitsSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations:
              summary: "Commits take over 300 ms. Keep the instance's folder on a faster disk."

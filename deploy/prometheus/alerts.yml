# These rules raise alerts about Rota's instances. `promtool test rules alerts_test.yml` tests them.
groups:
  - name: rota
    rules:
      - alert: RotaDown
        expr: up{job="rota"} == 0 or rota_instance_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The instance does not answer. Its running tasks go on, and `rota start` resumes it."

      - alert: RotaJournalStalled
        expr: rota_journal_stalled == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The journal cannot be written, so submissions are refused. Free some room, or run `rota purge`."

      - alert: RotaPluginReplaced
        expr: rota_plugin_replaced == 1
        labels: {severity: warning}
        annotations:
          summary: "The plugin has failed, and fcfs stands in for it. `rota status` says why."

      - alert: RotaWorkersUnreachable
        expr: rota_workers{path="/", state="unreachable"} > 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "Workers are cut off, and will be given up after worker-timeout. `rota workers` names them."

      - alert: RotaWorkerGone
        expr: rota_worker_down{state="gone", drained="no"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.worker }} has gone. Start it again, drain it, or run `rota workers --remove`."

      - alert: RotaChildCannotStart
        expr: rota_child_waiting == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The child {{ $labels.path }} has yet to start. `rota why` in its parent gives the reason."

      - alert: RotaQueueStuck
        expr: |
          rota_tasks{state="pending"} > 0
            and ignoring (state) rota_tasks{state="running"} == 0
            and ignoring (state) sum without (kind) (increase(rota_task_starts_total[5m])) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Tasks wait, and none runs. `rota why` gives the reason."

      - alert: RotaTasksFailing
        expr: |
          increase(rota_task_failures_total[15m]) > 0.25 * (increase(rota_task_ends_total[15m]) >= 10)
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the tasks fail or time out. See `rota jobs --state failed,timeout`."

      - alert: RotaWorkerFailing
        expr: rota_worker_failing{state="up"} > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Tasks keep failing on worker {{ $labels.worker }}, and do well on others. Mend it, or run `rota drain`."

      # This alert fires in two cases. One actor may be busy for most of the time in which ready tasks wait beside free room,
      # or Rota's time as a whole may be over a tenth of the tasks' time. An idle instance has no task time either, so each
      # case must also last for a tenth of the elapsed time. The second case is for a whole tree, since a parent works for its
      # children's tasks.
      - alert: RotaSchedulingBound
        expr: |
          (
            2 * rate(rota_actor_busy_seconds_total[5m])
              > ignoring (actor) group_left () (rate(rota_waiting_beside_room_seconds_total[5m]) > 0.1)
            and ignoring (actor)
              10 * rate(rota_start_delay_seconds_total[5m]) > rate(rota_compute_seconds_total[5m])
          )
          or ignoring (actor, path)
            10 * (sum without (term, part, path) (rate(rota_overhead_seconds_total[5m])) > 0.1)
              > sum without (path) (rate(rota_compute_seconds_total[5m]))
        for: 15m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ if $labels.actor }}Ready tasks wait beside free room while the {{ $labels.actor }} actor is busy.
            {{- else }}Rota's own time is over a tenth of the tasks'.{{ end }} `rota overhead` gives advice.

      - alert: RotaCommitsSlow
        expr: histogram_quantile(0.9, rate(rota_journal_commit_duration_seconds_bucket[5m])) > 0.3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits take over 300 ms. Keep the instance's folder on a faster disk."

# Prometheus rules. They take one job to hold all the services of one hub. docs/alarms.md says what to do about each.
groups:
  - name: swell
    rules:
      - alert: SwellAbsent
        expr: absent(swell_ready)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Prometheus sees no Swell at all.}
      - alert: SwellServiceDown
        # The second half remembers a service whose processes are all gone.
        expr: max by (job, role) (swell_ready or 0 * max_over_time(swell_ready[6h])) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No {{ $labels.role }} is ready."}
      - alert: SwellProcessUnready
        expr: swell_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.role }} at {{ $labels.instance }} is not ready."}
      - alert: SwellPartitionUnheld
        expr: min by (job) (swell_matcher_unheld_partitions) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No matcher holds {{ $value }} of the partitions."}
      - alert: SwellLogRefusesEvents
        expr: sum by (job) (increase(swell_bridge_errors_total{step="append"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "NATS is full or away, and the bridge waits."}
      - alert: SwellDataFolderFull
        expr: max_over_time(swell_data_folder_full[1m]) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The data folder at {{ $labels.instance }} cannot be written, and its process waits."}
      - alert: SwellHistoryDiscarded
        expr: sum by (job) (increase(swell_log_discards_total[1h])) > 0
        labels: {severity: warning}
        annotations: {summary: "NATS ran out of room, and the bridge gave up history."}
      - alert: SwellLogOverLimit
        expr: max by (job) (swell_log_bytes) > (max by (job) (swell_log_limit_bytes) > 0)
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The log is larger than its retention size.}
      - alert: SwellTrimFailing
        expr: sum by (job) (increase(swell_bridge_errors_total{step="trim"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The bridge cannot trim the log or record a baseline.}
      - alert: SwellHubUnreadable
        expr: sum by (job, step) (increase(swell_bridge_errors_total{step=~"discovery|read"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The bridge keeps failing at the hub, in the step {{ $labels.step }}."}
      - alert: SwellObjectLeftOut
        expr: sum by (job) (increase(swell_bridge_errors_total{step="object"}[1h])) > 0
        labels: {severity: warning}
        annotations: {summary: The bridge left an object out of the log.}
      - alert: SwellMatcherBehind
        expr: max by (job, partition) (swell_matcher_lag_events) > 5000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Partition {{ $labels.partition }} has {{ $value }} events to read."}
      - alert: SwellDecisionsUnanswered
        expr: sum by (job, step) (increase(swell_matcher_errors_total[5m])) > 0 unless on (job) swell_paused == 1
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "Decisions are not carried out ({{ $labels.step }})."}
      - alert: SwellObjectsFailing
        expr: sum by (job) (swell_matcher_failing_objects) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} objects cannot be bound or delivered."}
      - alert: SwellObjectsUnhealthy
        # Held and unknown objects have their own alerts: SwellRemovalsHeld, SwellRolloutStopped, SwellMemberUnreachable.
        expr: sum by (job, health) (swell_matcher_objects_by_health{health=~"unhealthy|stuck|drifting"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} objects are {{ $labels.health }}."}
      - alert: SwellObjectsPending
        expr: sum by (job) (swell_matcher_pending_objects) > 0 unless on (job) swell_paused == 1
        for: 1h
        labels: {severity: info}
        annotations: {summary: "{{ $value }} objects wait for something that has not come."}
      - alert: SwellHubWritesSlow
        expr: histogram_quantile(0.9, sum by (job, le) (rate(swell_binder_write_seconds_bucket[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: A tenth of the writes to the hub take over a second.}
      - alert: SwellPaused
        expr: max by (job) (swell_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: Writing to the hub has been paused for an hour.}
      - alert: SwellRemovalsHeld
        expr: max by (job, cluster) (swell_courier_removals_held) > 0
        labels: {severity: critical}
        annotations: {summary: "The brake holds {{ $value }} removals from {{ $labels.cluster }}."}
      - alert: SwellEvictionsHeldBack
        expr: max by (job) (swell_matcher_evictions_held_back) > 0
        labels: {severity: critical}
        annotations: {summary: "So many members do not answer that evictions from them are slowed or paused."}
      - alert: SwellHubRestored
        expr: time() - max by (job) (swell_hub_restored_timestamp_seconds) < 3600
        labels: {severity: critical}
        annotations: {summary: "The hub went back in time, as after a restore from a backup."}
      - alert: SwellRolloutStopped
        expr: sum by (job, state) (swell_matcher_rollouts{state=~"halted|rolled_back|blocked"}) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} staged rollouts are {{ $labels.state }}."}
      - alert: SwellMemberUnreachable
        expr: max by (job, cluster) (swell_courier_member_ready) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Nothing can be delivered to {{ $labels.cluster }}."}
      - alert: SwellMemberUnreadable
        expr: max by (job, cluster) (swell_courier_unreadable_kinds) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} kinds cannot be listed in {{ $labels.cluster }}."}
      - alert: SwellDeliveryFailing
        expr: sum by (job, cluster) (increase(swell_courier_work_seconds_count{result="failed"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Work for {{ $labels.cluster }} keeps failing."}
      - alert: SwellKarmadaStillWriting
        expr: max by (job) (swell_rival_writing) == 1
        labels: {severity: critical}
        annotations: {summary: "Karmada's detector wrote a binding, so Swell has stopped writing."}
      - alert: SwellTakeoverUnaccepted
        expr: max by (job) (swell_takeover_holding) == 1
        for: 24h
        labels: {severity: info}
        annotations: {summary: For a day the takeover has held changes back.}

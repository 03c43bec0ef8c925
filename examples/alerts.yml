# Prometheus rules for a target under `heapcensus attach`. docs/api.md has the scrape configuration.
groups:
  - name: heapcensus
    rules:
      # Comparing the lowest points of two windows leaves out a sawtooth, whose troughs are level.
      - alert: HeapKeyGrowsSteadily
        expr: |
          min_over_time(heapcensus_key_bytes[1h])
            - min_over_time(heapcensus_key_bytes[1h] offset 1h) > 16 * 1024 * 1024
        for: 3h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.key }} keeps growing on {{ $labels.instance }}"

      # Without this, a daemon that takes no samples would look like a heap that does not grow.
      # Prometheus has `up` for each address that it scrapes, even if the daemon there is dead or
      # has never had a census. The job's name is that of your scrape configuration.
      - alert: HeapCensusIsStale
        expr: |
          (up{job="heapcensus"} offset 1h and up{job="heapcensus"})
            unless on (job, instance)
              (time() - max_over_time(heapcensus_census_timestamp_seconds[1h]) <= 3600)
          or on (job, instance) (time() - heapcensus_census_timestamp_seconds > 3600)
        labels:
          severity: warning
        annotations:
          summary: "No census of {{ $labels.instance }} for an hour"

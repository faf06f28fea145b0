defaults:
  - /model@kmeans: kmeans
  - _self_

kmeans:
  memory_mb: 200  # a baseline shouldn't set the run's peak memory

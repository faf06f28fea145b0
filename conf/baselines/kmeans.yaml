defaults:
  - /model@kmeans: kmeans

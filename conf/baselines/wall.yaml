defaults:
  - kmeans
  - isocluster

defaults:
  - /model@kmeans: kmeans
  - /model@isocluster: isocluster

defaults:
  - /model@isocluster: isocluster

# @package _global_
# The wall paper's ISO Cluster, pixel by pixel.
defaults:
  - override /model: isocluster
  - override /baselines: none

name: wall_isocluster
tile: 128

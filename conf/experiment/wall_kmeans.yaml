# @package _global_
# The wall paper's K-means on raw tiles.
defaults:
  - override /model: kmeans
  - override /baselines: none

name: wall_kmeans
tile: 128

# @package _global_
# The wall paper's MT autoencoder, on its Top Pit schedule.
defaults:
  - override /site: toppit
  - override /data: cropped_tiles
  - override /model: mt

name: toppit_mt
tile: 128

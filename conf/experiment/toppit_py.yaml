# @package _global_
# The wall paper's PY autoencoder, on its Top Pit schedule.
defaults:
  - override /site: toppit
  - override /data: cropped_tiles
  - override /model: py

name: toppit_py
tile: 128

# @package _global_
# The wall paper's PY autoencoder, on its Pick Pit schedule.
defaults:
  - override /site: pickpit
  - override /data: cropped_tiles
  - override /model: py

name: pickpit_py
tile: 128

# @package _global_
# The wall paper's MT autoencoder, on its Pick Pit schedule.
defaults:
  - override /site: pickpit
  - override /data: cropped_tiles
  - override /model: mt

name: pickpit_mt
tile: 128

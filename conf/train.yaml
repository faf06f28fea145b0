defaults:
  - _self_
  - common: [image, labels, map, run]
  - site: toppit
  - data: tiles
  - trainer: default
  - model: texture
  - callbacks: default
  - baselines: wall
  - logger: csv
  - experiment: wall
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: ???
input: null  # An image, a folder of images, or [one,file,a,band]. Left out, a synthetic wall
labels: null  # A label raster or polygons. Label-free experiments use them only for scoring
val_input: null  # Another image to score on
val_labels: null  # Labels to score on: those of val_input, or more of input
tile: null  # Tile side in pixels, about the size of the rock's texture
clusters: null  # Number of units. wall suggests one; the paper's methods take that of the labels
seed: 0  # Seeds every random choice
resume: null  # true continues from the last checkpoint in out; or give a .ckpt file

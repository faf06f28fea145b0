defaults:
  - _self_
  - common: [image, map, run]
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

model: null  # A model.minemap file
input: null  # An image, a folder of images, or [one,file,a,band]

# @package _global_
model:
  _target_: minemap.models.autoencoder.model.AutoencoderKMeans
  architecture: mt
  lr: 0.001
  clusters: ${clusters}
  default_clusters: ${site.units}
  random_state: 1

trainer:
  # Table 6 for the user's wall, and a short schedule for the synthetic one.
  max_epochs: "${by_tile:${if_given:${input},${site.epochs.${model.architecture}},{128: 12, 192: 4}},${tile}}"

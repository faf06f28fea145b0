defaults:
  - _self_
  - common: [image, labels, map, run]
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# Hydra keeps model= for the group of that name, so the command passes it on as model_file.
model_file: null
model: ${model_file}  # A model.minemap file to score
input: null  # The image or folder to map. With prediction it is optional
labels: null  # A label raster or polygons; for a folder, a folder of them with the same names
prediction: null  # In place of model: a class raster or polygons made by any tool
prediction_field: null  # The attribute that names the class of prediction's polygons
tile: null  # With prediction: also score tiles of this side

checkpoint:
  _target_: pytorch_lightning.callbacks.ModelCheckpoint
  dirpath: ${out}/checkpoints
  # One file, replaced after each epoch. Lightning's save_last goes stale between top-k saves.
  filename: last
  enable_version_counter: false
  every_n_epochs: 1
time_left:
  _target_: minemap.callbacks.time_left.TimeLeft

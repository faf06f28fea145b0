# @package _global_
out: null  # Output folder. The default is a new one under outputs/
overwrite: false  # Replace earlier results in out

hydra:
  # minemap manages its own folders and log.
  run:
    dir: .
  sweep:
    dir: ${out}
    subdir: ${hydra.job.num}
  output_subdir: null
  job:
    chdir: false

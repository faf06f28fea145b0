_target_: pytorch_lightning.loggers.CSVLogger
save_dir: ${out}
name: logs
flush_logs_every_n_steps: 1

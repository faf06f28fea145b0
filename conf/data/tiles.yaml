_target_: minemap.datamodules.tiles.TileDataModule
batch_size: "${by_tile:{64: 256, 96: 128, 128: 64, 192: 32, 256: 16},${tile}}"  # Table 6
crops: 0
num_workers: 0

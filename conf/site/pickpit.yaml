# The wall paper's settings for its complex wall, by tile size: Tables 3 and 6.
units: 3
crops: {64: 0, 96: 0, 128: 0, 192: 6, 256: 7}
epochs:
  mt: {64: 150, 96: 225, 128: 250, 192: 400, 256: 475}
  py: {64: 150, 96: 150, 128: 150, 192: 200, 256: 250}

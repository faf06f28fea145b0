# The wall paper's settings for its simple wall, by tile size: Tables 2 and 6.
units: 4
crops: {64: 0, 96: 0, 128: 0, 192: 5, 256: 6}
epochs:
  mt: {64: 100, 96: 125, 128: 150, 192: 225, 256: 350}
  py: {64: 100, 96: 150, 128: 100, 192: 150, 256: 250}

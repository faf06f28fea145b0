# Adds the wall paper's random crops at the two largest tile sizes.
defaults:
  - tiles
  - _self_

crops: ${by_tile:${site.crops},${tile}}

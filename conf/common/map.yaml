# @package _global_
names: null  # Unit names, as [ore,waste,waste] or {2:ore}. Units given one name merge
min_area_m2: null  # Smaller polygons join a neighbour. The default is a sixteenth of a tile
dxf: false  # Also write units.dxf, for mine planning software

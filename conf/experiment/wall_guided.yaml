# @package _global_
# Maps named units from a few polygons that you draw.
defaults:
  - override /model: guided_texture

name: wall_guided

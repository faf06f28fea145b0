# @package _global_
# Finds a wall's units with no labels and no training. Start here.
defaults:
  - override /model: texture

name: wall

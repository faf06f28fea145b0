# @package _global_
defaults:
  - mt
  - _self_

model:
  architecture: py

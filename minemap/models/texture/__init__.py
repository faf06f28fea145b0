"""Wall mapping on frozen, pretrained texture features."""

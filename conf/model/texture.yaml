_target_: minemap.models.texture.model.TextureClusters
clusters: ${clusters}
backbone: resnet18.a1_in1k
weights: null

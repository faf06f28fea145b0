_target_: minemap.models.texture.model.GuidedTexture
backbone: resnet18.a1_in1k
weights: null

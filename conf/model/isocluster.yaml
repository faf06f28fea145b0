_target_: minemap.models.isocluster.IsoCluster
clusters: ${clusters}
default_clusters: ${site.units}
iterations: 20
min_class_size: 20
sample_interval: 10

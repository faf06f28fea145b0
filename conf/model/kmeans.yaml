_target_: minemap.models.kmeans.RawKMeans
clusters: ${clusters}
default_clusters: ${site.units}
random_state: 1
memory_mb: 600  # holds every tile of the paper's walls

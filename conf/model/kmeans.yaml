_target_: minemap.models.kmeans.RawKMeans
clusters: ${clusters}
default_clusters: ${site.units}
random_state: 1

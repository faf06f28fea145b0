"""The MT and PY autoencoders of the wall paper, followed by K-means."""

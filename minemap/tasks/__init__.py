"""Data in, model, map out: one package for each job."""

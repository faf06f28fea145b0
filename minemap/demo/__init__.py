"""Seeded generators of synthetic data, for demos and tests."""

"""Finds, composes and checks configs. No code below this package knows Hydra."""

"""Pit wall mapping: orthomosaic in, rock units out."""

from minemap.tasks.walls.evaluation import evaluate, evaluate_prediction
from minemap.tasks.walls.mapper import restore
from minemap.tasks.walls.prediction import predict
from minemap.tasks.walls.training import train

__all__ = ["evaluate", "evaluate_prediction", "predict", "restore", "train"]

"""Errors and notes as data: a code with fields, which the catalogue words for each reader."""

from rig.problems.catalogue import Reader
from rig.problems.paper import for_paper, in_words
from rig.problems.problem import Problem, StoredProblem, for_terminal

__all__ = ["Problem", "Reader", "StoredProblem", "for_paper", "for_terminal", "in_words"]

"""A small made-up class, to try grading before there are real students."""

from autograde.demo._made_up_class import build_class

__all__ = ["build_class"]

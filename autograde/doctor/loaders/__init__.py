"""The doctor for loaders: run them a little, report what is wrong, and leave them as they were."""

from autograde.doctor.loaders._diagnose import diagnose

__all__ = ["diagnose"]

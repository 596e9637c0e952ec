"""Building blocks for probes: run an answer, and write down what it did as plain data."""

from autograde.probes._calls import call
from autograde.probes._loaders import run_loaders
from autograde.probes._snapshots import snapshot

__all__ = ["call", "run_loaders", "snapshot"]

"""Building blocks for probes: run an answer, and write down what it did as plain data."""

from autograde.probes.loaders import run_loaders
from autograde.probes.snapshots import call, call_with_tensors, read_out, snapshot

__all__ = ["call", "call_with_tensors", "read_out", "run_loaders", "snapshot"]

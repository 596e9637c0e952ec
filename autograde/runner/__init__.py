"""Run students' notebooks in warm, confined kernels, and judge their checks from outside.

Three kinds of process take part::

    grader ── worker: runs the model answers, knows the secret seed, drives kernels, judges
                └── nursery: forked before the worker learns anything secret
                      └── kernel: forked for each submission, confined, and never trusted

Between grader and worker go pickles. From a kernel come only JSON and the bytes of arrays.
"""

from autograde.runner._jobs import GraderFault, Run, in_one_line
from autograde.runner._pool import Runner, Stopped
from autograde.runner._settings import read_settings

__all__ = ["GraderFault", "Run", "Runner", "Stopped", "in_one_line", "read_settings"]

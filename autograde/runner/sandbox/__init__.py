"""Forked and confined kernels, on Linux alone.

Landlock decides what a kernel may open. Namespaces, where a user may make them, add what it lacks:
no network of any kind, no sight of other processes, and file systems that are read-only throughout.
"""

"""Audit a table: how it was read, its columns, its rows, and what gives its target away."""

from autograde.doctor.tables._auditing import audit_frame, audit_table

__all__ = ["audit_frame", "audit_table"]

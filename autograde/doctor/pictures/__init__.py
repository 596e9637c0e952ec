"""Audit an image folder or a list file. Neither audit changes or adds a file there.

>>> from solutions import data
>>> audit_folder(data.locate("flowers-starter")).passed
True
"""

from autograde.doctor.pictures._folders import audit_folder
from autograde.doctor.pictures._lists import audit_list

__all__ = ["audit_folder", "audit_list"]

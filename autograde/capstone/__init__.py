"""Chapter 8's data: a folder of pictures with faults planted in it, different for each student.

>>> from autograde.capstone import messy_set
>>> messy = messy_set("ada")
>>> sorted(entry.name for entry in messy.root.iterdir())
['train', 'valid']
>>> len(messy.planted["misspelt class"])
1
"""

from autograde.capstone._messy_set import MessySet, messy_set

__all__ = ["MessySet", "messy_set"]

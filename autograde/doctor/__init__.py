"""Point the course's checks at your own work: ``autograde.audit`` and ``autograde.diagnose``.

``loaders``, ``pictures``, ``tables`` and ``pairs`` each examine one kind of thing, and all give
a ``Diagnosis``. Each is imported only when it is needed.
"""

"""The web pages: each student's ``feedback``, and the class ``report`` with its ``copying`` leads.

Both are made of ``content``. A student sees ``cell_views``, which leave the hidden tests out, and
whatever a student wrote goes through the ``sanitizer``.
"""

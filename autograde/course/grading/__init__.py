"""Grade a chapter.

``chapter`` decides whose work must run, and gives each submission a thread. There ``autograder``
takes it through the ``steps``. The threads share one ``session``.
"""

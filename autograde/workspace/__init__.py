"""A student's folder of lessons and exercises: its ``layout``, ``launching`` and ``checking``."""

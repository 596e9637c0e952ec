"""Hand out a chapter.

``releases`` has nbgrader make the students' copy, ``checks`` refuses one that is not fit to hand
out, and ``gradebook`` saves its cells.
"""

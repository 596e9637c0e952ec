"""Bring students' work into ``submitted/`` from a folder or a zip.

``collect`` takes the steps in turn: list the files by who uploaded them (``downloads``), find each
upload's student (``matching``), pick the chapter's files (``selection``), and store them.
"""

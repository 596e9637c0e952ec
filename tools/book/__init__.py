"""The parts of ``tools/build_book.py``, which builds the web edition."""

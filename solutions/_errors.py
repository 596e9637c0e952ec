"""The one error that bad data raises."""


class DataError(ValueError):
    """Data that cannot be used as it is. The message gives the place, the cause and the remedy.

    >>> raise DataError('scores.csv, line 4: "abc" is not a number.\\nCorrect the cell.')
    Traceback (most recent call last):
    solutions.DataError: scores.csv, line 4: "abc" is not a number.
    Correct the cell.
    """

    __module__ = "solutions"  # Tracebacks show the name that people import.

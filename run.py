"""Install Loaderlab into .venv if need be, and run it.

python run.py              open the course
python run.py test [ARGS]  run the tests; ARGS go to pytest
python run.py ARGS         run `loaderlab ARGS`; try --help
python run.py --cpu ...    when installing, take torch's small build without GPU support
"""

# Even Python 2 must be able to read this file, to be told that it is too old.
# So the work itself is in tools/launch.py.
import sys

TOO_OLD = """Loaderlab needs Python 3.11 or newer, and this is Python {}.{} ({}).
If you have a newer one, name it: python3 run.py, python3.12 run.py or, on Windows, py -3 run.py
If not, install one from https://www.python.org/downloads/ and try again in a new terminal."""

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(TOO_OLD.format(sys.version_info[0], sys.version_info[1], sys.executable))

    import runpy
    from pathlib import Path

    launcher = Path(__file__).resolve().parent / "tools" / "launch.py"
    if not launcher.is_file():
        sys.exit("run.py needs the files beside it. Unpack the whole project, and run it there.")
    runpy.run_path(str(launcher), run_name="__main__")

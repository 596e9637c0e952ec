"""``python -m autograde`` is the ``loaderlab`` command."""

from autograde.cli import main

if __name__ == "__main__":
    main()

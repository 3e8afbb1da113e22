"""``python -m causaldecide`` is the command line."""

from causaldecide.cli import main

if __name__ == "__main__":
    main()

"""`python -m cuefusion` is the `cuefusion` command."""

from cuefusion.cli import main

if __name__ == "__main__":
    main()

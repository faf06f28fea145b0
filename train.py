"""The same as ``minemap train``."""

import sys

from minemap.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])

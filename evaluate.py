"""The same as ``minemap evaluate``."""

import sys

from minemap.cli.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])

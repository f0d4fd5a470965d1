import sys

from maunder.cli import main

sys.exit(main())

import sys

from pronghorn.cli.main import main

sys.exit(main())

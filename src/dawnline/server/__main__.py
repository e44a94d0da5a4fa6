"""The engine that a command starts in the background when its home has none. It fires no schedule."""

import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dawnline.errors import InputError, UnavailableError
from dawnline.gc_tuning import pause_during_startup
from dawnline.home import Home
from dawnline.server.process.startup import LOOPBACK, listen


def main() -> None:
    home = Home(Path(sys.argv[1]))
    with suppress(Timeout), FileLock(home.lock, timeout=0):  # If it is locked, another engine started first.
        pause_during_startup()
        try:
            from dawnline.server.process.serve import serve  # Slow to import, so only the lock's holder does.

            serve(home, listen(LOOPBACK, 0), timer=False)
        except (InputError, UnavailableError) as error:
            sys.exit(str(error))


main()

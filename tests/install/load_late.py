"""Usage: load_late.py HOG LIBRARY
Loads the library after more copies of the hog than glibc has static TLS for by default."""

import shutil
import sys
from contextlib import suppress
from ctypes import CDLL

hog, library = sys.argv[1:]
with suppress(OSError):
    for number in range(400):
        CDLL(shutil.copy(hog, f"./{number}-{hog}"))
CDLL(library)

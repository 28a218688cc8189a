"""Run a command, and write its status, wall time, CPU time and peak memory to a file.

A child's peak memory starts at its parent's, so the parent has to be as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    file, *command = sys.argv[1:]
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    wall = time.perf_counter() - began
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cpu = usage.ru_utime + usage.ru_stime
    with open(file, "w", encoding="ascii") as out:
        print(os.waitstatus_to_exitcode(status), wall, cpu, peak, file=out)

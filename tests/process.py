"""Ctrl-C and memory in tests. Neither goes by the clock, so a slow or busy machine changes no outcome."""

import ctypes
import gc
import os
import resource
import signal
import threading
import time


def interrupt_soon():
    """Ctrl-C, once this process has worked for a while. Compile the work first, or it meets the compiler."""
    due = time.process_time() + 0.3

    def interrupt():
        while time.process_time() < due:
            time.sleep(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()


def rest(seconds):
    """Returns after so many seconds in which no thread of this process has worked."""
    while True:
        before = time.process_time()
        time.sleep(seconds)
        if time.process_time() - before < 0.01:
            return


def resident_megabytes():
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize() / 2**20


def is_flat(work, megabytes):
    """Whether `work` can run with less growth. A leak grows each time, and a pool of memory only once."""
    for _ in range(4):
        before = resident_megabytes()
        work()
        if resident_megabytes() - before < megabytes:
            return True
    return False

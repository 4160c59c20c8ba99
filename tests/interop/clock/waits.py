"""Waits for an hour in each way that CPython offers, and prints what its own clocks measure."""

import asyncio
import concurrent.futures
import contextlib
import multiprocessing
import queue
import select
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable

HOUR = 3600


def wait_for_lock() -> None:
    lock = threading.Lock()
    lock.acquire()
    assert not lock.acquire(timeout=HOUR)


def wait_for_timer_thread() -> None:
    event = threading.Event()
    threading.Timer(HOUR, event.set).start()
    assert event.wait(2 * HOUR)


def wait_for_future() -> None:
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(time.sleep, HOUR).result(timeout=HOUR + 1)


def wait_for_queue() -> None:
    with contextlib.suppress(queue.Empty):
        queue.Queue[int]().get(timeout=HOUR)


def wait_for_socket() -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = socket.create_connection(server.getsockname(), timeout=HOUR)
        with client, server.accept()[0], contextlib.suppress(TimeoutError):
            client.recv(1)


def wait_for_select() -> None:
    near, far = socket.socketpair()
    with near, far:
        assert select.select([near], [], [], HOUR / 2) == ([], [], [])
        with selectors.DefaultSelector() as selector:
            selector.register(near, selectors.EVENT_READ)
            assert selector.select(HOUR / 2) == []


async def wait_for_coroutine() -> None:
    child = await asyncio.create_subprocess_exec("sleep", str(2 * HOUR))
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(child.wait(), HOUR)
    child.kill()
    await child.wait()


def wait_for_subprocess_timeout() -> None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(["sleep", str(2 * HOUR)], capture_output=True, timeout=HOUR, check=True)


def wait_for_fork() -> None:
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[HOUR])
    child.start()
    child.join(2 * HOUR)


def wait_for_alarm() -> None:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(HOUR)
    with contextlib.suppress(KeyboardInterrupt):
        time.sleep(2 * HOUR)


def wait_with_signals_blocked() -> None:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    assert signal.sigtimedwait([signal.SIGUSR1], HOUR) is None
    assert signal.SIGURG in signal.pthread_sigmask(signal.SIG_SETMASK, mask)


WAITS: dict[str, Callable[[], object]] = {
    "sleep": lambda: time.sleep(HOUR),
    "fork": wait_for_fork,
    "lock": wait_for_lock,
    "timer thread": wait_for_timer_thread,
    "future": wait_for_future,
    "queue": wait_for_queue,
    "socket": wait_for_socket,
    "select": wait_for_select,
    "asyncio": lambda: asyncio.run(wait_for_coroutine()),
    "subprocess timeout": wait_for_subprocess_timeout,
    "empty environment": lambda: subprocess.run(["/bin/sleep", str(HOUR)], env={}, check=True),
    "alarm": wait_for_alarm,
    "blocked signals": wait_with_signals_blocked,
}

for name, wait in WAITS.items():
    start, wall_start = time.monotonic(), time.time()
    wait()
    sys.stdout.write(f"{name}: {time.monotonic() - start:.3f} {time.time() - wall_start:.3f}\n")
    sys.stdout.flush()

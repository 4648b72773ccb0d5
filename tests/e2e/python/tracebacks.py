"""Calls rmdir in many ways, and prints the interpreter's own traceback of each call, as JSON."""
import asyncio
import contextlib
import ctypes
import json
import os
import sys
import threading

seen = []


def traceback():
    frames, frame = [], sys._getframe(1)
    while frame:
        code = frame.f_code
        frames.append([getattr(code, "co_qualname", code.co_name), code.co_filename,
                       frame.f_lineno])
        frame = frame.f_back
    return frames[::-1]


def probe(*_):
    with contextlib.suppress(OSError):
        seen.append(traceback()) or os.rmdir("absent")
    return 0


def recurse(depth):
    return recurse(depth - 1) if depth else probe()


def through_c(depth):
    return list(map(through_c, [depth - 1])) if depth else probe()


def numbers():
    for number in range(2):
        probe()
        yield number


def delegate():
    yield from numbers()


class Größe:
    def __init__(self):
        probe()

    def __del__(self):
        probe()

    @property
    def 面积(self):
        return probe()

    def 𐐔(self):
        return [probe() for _ in range(2)]


async def request(depth):
    await asyncio.sleep(0)
    probe()
    if depth:
        await request(depth - 1)


async def serve():
    await asyncio.gather(request(2), request(0))


def generated(number):
    """Each round's code is likely to lie where the last one's did."""
    source = "\n" * (number % 7 * 100) + f"def made_{number}():\n    probe()\nmade_{number}()"
    scope = {"probe": probe}
    exec(compile(source, f"<généré {number}>", "exec"), scope)
    scope.clear()


def work(rounds):
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(probe)
    for number in range(rounds):
        recurse(number % 20)
        through_c(number % 30)
        sum(delegate())
        Größe().面积
        Größe().𐐔()
        asyncio.run(serve())
        generated(number)
        ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)
        try:
            raise ValueError
        except ValueError:
            probe(1,
                  2)


sys.setswitchinterval(1e-5)
threads = [threading.Thread(target=work, args=[int(sys.argv[1])]) for _ in range(3)]
for thread in threads:
    thread.start()
work(int(sys.argv[1]))
for thread in threads:
    thread.join()
print(json.dumps(seen))

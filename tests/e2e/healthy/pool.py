"""Pools whose workers import their modules, do a little work, and are stopped."""
import multiprocessing


def total(count):
    return sum(range(count))


if __name__ == "__main__":
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(sum(pool.map(total, range(300))))

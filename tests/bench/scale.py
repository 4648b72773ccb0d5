"""Measures memory, disk and conversion for workers that all use the same keys, at three sizes."""
import argparse
import os
from pathlib import Path

from measure import preload, run, scratch

MB = 1 << 20
# Workers and keys. Each is also run with ten times the workers, and with ten times the keys.
PRODUCTS = [("threads", 200, "stacks", 20000), ("threads", 200, "files", 10000),
            ("threads", 200, "locks", 10000), ("processes", 2000, "files", 600),
            ("processes", 1000, "stacks", 1500)]
# The traced shell keeps a link to the recording, which the watcher then removes.
KEEP_RECORDING = ["sh", "-c", 'ln "$LIBTRACE_RECORDING" kept && exec "$@"', "sh"]


def measure(build: Path, workers: str, count: int, kind: str, keys: int) -> list[str]:
    program = [str(build / "tests" / "workloads" / "product"), workers, str(count), kind, str(keys)]
    with scratch() as folder:
        settings = [*preload(build / "libtrace.so", "default"), f"LIBTRACE_RECORDING_DIR={folder}"]
        rss_kb = int(run(["env", *settings, *KEEP_RECORDING, *program], folder).stdout)
        conversion = run([str(build / "libtrace"), "recover", "kept", "-o", "trace"], folder)
        disk_bytes = os.stat(folder / "kept").st_blocks * 512
    return [f"{count:,} {workers}, {keys:,} {kind}", f"{rss_kb / 1024:.0f}",
            f"{disk_bytes / MB:.0f}", f"{conversion.seconds:.1f}",
            f"{conversion.peak_bytes / MB:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    build = parser.parse_args().build.resolve()
    print("| Program | Its RSS, MB | Recording, MB | Conversion, s | Conversion, MB |")
    print("| --- " * 5 + "|")
    for workers, count, kind, keys in PRODUCTS:
        for more_workers, more_keys in (1, 1), (10, 1), (1, 10):
            row = measure(build, workers, count * more_workers, kind, keys * more_keys)
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()

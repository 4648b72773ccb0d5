"""Makes code that is freed at once, so that the next piece takes its address.

Each piece has a name of its own, and allocates one large block many times.
"""
import sys

PIECES, CALLS, BLOCK_BYTES = 200, 20, 3000
padding = "    unused = len('')\n" * int(sys.argv[1])
addresses = set()
for number in range(PIECES):
    scope = {}
    exec(f"def piece_{number:03}(size):\n{padding}    return bytes(size)\n", scope)
    piece = scope.pop(f"piece_{number:03}")
    addresses.add(id(piece.__code__))
    for _ in range(CALLS):
        piece(BLOCK_BYTES)
    for _ in range(5000):  # Calls that come back are worth a shortcut.
        bytes(100)
    del piece
print(len(addresses))

"""JSON and AST workload. Usage: json_ast.py [scale]"""
import ast
import json
import sys
import zlib

FUNCTION = """
def handler_{n}(request, limit={n}):
    rows = [row for row in request.rows if row.size < limit and row.name != "skip-{n}"]
    for index, row in enumerate(rows):
        if index % 3 == 0:
            yield {{"id": row.id, "score": (row.size + {n}) * 2.5, "tags": sorted(row.tags)}}
"""


def one_round(seed: int) -> str:
    records = [
        {"id": seed + n, "name": f"item-{n}", "tags": [f"t{n % k}" for k in (3, 5, 7)],
         "box": {"w": n / 4, "h": n}}
        for n in range(1500)
    ]
    decoded = json.loads(json.dumps(records))
    decoded.sort(key=lambda record: record["name"])

    tree = ast.parse("".join(FUNCTION.format(n=seed + n) for n in range(30)))
    compile(tree, "<generated>", "exec")
    return json.dumps(decoded[:100], indent=1) + ast.unparse(tree)


def main() -> None:
    scale = float(sys.argv[1]) if len(sys.argv) > 1 else 1.0
    checksum = 0
    for seed in range(max(1, round(30 * scale))):
        checksum = zlib.crc32(one_round(seed).encode(), checksum)
    print(f"checksum {checksum:08x}")


if __name__ == "__main__":
    main()

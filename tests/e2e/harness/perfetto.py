"""Queries traces with Perfetto's own trace processor."""
import json
import subprocess
from pathlib import Path

from harness.needs import need_commands

PERFETTO_SQL = Path(__file__).resolve().parents[3] / "scripts" / "perfetto-sql"
IMPORT_ERRORS = """select name, value from stats where value > 0 and (severity != 'info' or name in
    ('tokenizer_skipped_packets', 'track_event_tokenizer_errors', 'track_event_parser_errors'))"""
ALLOCATORS = ("'malloc', 'calloc', 'realloc', 'valloc', 'reallocarray', 'memalign', "
              "'posix_memalign', 'aligned_alloc'")

# The bytes and blocks live at the end, by the innermost function outside the allocator.
LEAKS = f"""with recursive walk(at, bytes, blocks) as (
        select callsite_id, sum(size), sum(count) from heap_profile_allocation
        where heap_name = 'libc.malloc' group by 1
        union all
        select parent_id, bytes, blocks from walk join site on site.id = at where allocator),
    site as not materialized (
        select c.id, parent_id, f.name,
               ifnull(f.name in ({ALLOCATORS}) or f.name glob 'operator new*', 0) as allocator
        from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id)
    select substr(name, 1, instr(name || '(', '(') - 1), sum(bytes), sum(blocks)
    from walk join site on site.id = at where not allocator group by 1"""


def arg(name):
    return f"extract_arg(arg_set_id, 'debug.{name}')"


class Perfetto:
    """One engine serves many traces, since starting it is what costs."""

    def __init__(self):
        self.engine = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.engine:
            self.engine.communicate()

    def query(self, trace, *statements):
        """Returns each statement's rows of strings, once the trace has imported without errors."""
        if not self.engine or self.engine.poll() is not None:
            need_commands("node")
            self.engine = subprocess.Popen(
                [PERFETTO_SQL, "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(json.dumps([str(trace), IMPORT_ERRORS, *statements]), file=self.engine.stdin,
              flush=True)
        reply = json.loads(self.engine.stdout.readline() or '{"error": "Perfetto did not start"}')
        assert "error" not in reply, reply["error"]
        import_errors, *results = reply["results"]
        assert not import_errors
        return results

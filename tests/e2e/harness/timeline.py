"""A trace's whole timeline as Perfetto imports it, in a form that can be compared."""
import collections
import subprocess

from harness.lab import BUILD

Timeline = collections.namedtuple("Timeline", "slices flows counters overview")
OVERVIEW = "finding", "process", "path"

PLACED = """with placed as (
    select s.*, coalesce(thread.name, track.name) as place, process.name as process
    from slice s join track on track.id = s.track_id
    left join thread_track on thread_track.id = s.track_id left join thread using (utid)
    left join process_track on process_track.id = s.track_id
    left join process on process.upid = coalesce(thread.upid, process_track.upid))"""
SLICES = PLACED + """
    select process, place, ts, dur, depth, category, name, (
        select group_concat(arg, ', ') from (
            select substr(key, instr(key, '.') + 1) || '=' ||
                   coalesce(int_value, string_value, '') as arg
            from args where arg_set_id = placed.arg_set_id
                and (key glob 'debug.*' or key glob 'args.*') order by 1))
    from placed"""
FLOWS = PLACED + """
    select a.process, a.name, a.ts, b.process, b.name, b.ts
    from flow join placed a on a.id = slice_out join placed b on b.id = slice_in"""
COUNTERS = """
    select process.name, t.name || ifnull(' (tid ' || tid || ')', ''), ts, value
    from counter join counter_track t on t.id = track_id
    left join thread_counter_track a on a.id = t.id left join thread using (utid)
    left join process_counter_track b on b.id = t.id
    left join process on process.upid = coalesce(thread.upid, b.upid)"""


def timeline(lab, trace):
    """Rows start with their process's name, less a real pid that it may end with."""
    def plain(row):
        return tuple(cell.split(" (pid ")[0] for cell in row)
    slices, flows, counters = (sorted(map(plain, rows))
                               for rows in lab.perfetto.query(trace, SLICES, FLOWS, COUNTERS))
    # The Overview belongs to no process, except in Chrome's format.
    return Timeline([row for row in slices if row[5] not in OVERVIEW], flows, counters,
                    sorted(row[1:] for row in slices if row[5] in OVERVIEW))


def sample_trace(lab):
    """Writes tests/model/sample_model.c as the lab's trace."""
    lab.trace.write_bytes(subprocess.check_output([BUILD / "tests" / "model" / "write_sample"]))
    return lab.trace

/* The stretches in which a thread's calls achieved nothing. */
#include "export/convert/base/reader.h"

void read_spins(struct reader *reader, process_id process)
{
    const struct recorded_process *record = reader->lives.items[process].record;
    /* Its polls may have had I/O after them that we did not see. */
    bool hides_io = record && record->flags & (UNSEEN_STDIO | UNSEEN_IO_URING | UNSEEN_MODULES);
    READER_EACH_ROW (listed, reader, process, ROW_SPIN) {
        struct spin spin = ((const struct spin_row *)listed->record)->spin;
        const struct reader_call *call = spin.calls ? reader_call(reader, spin.call) : NULL;
        if (!call || (hides_io && !spin.error))
            continue;
        struct model_spin row = {.process = process,
                                 .stack =
                                     reader_stack_or_marker(reader, process, listed->head.stack),
                                 .call = call->name,
                                 .error = spin.error,
                                 .start_ns = reader_time(reader, spin.start),
                                 .end_ns = reader_time(reader, spin.end),
                                 .calls = least(spin.calls, LARGEST_SANE),
                                 .prompted_calls = least(spin.prompted_calls, LARGEST_SANE),
                                 .spun_ns = reader_duration(reader, spin.ticks)};
        row.running_ns = least(spin.running_ns, row.spun_ns);
        TOTALS_ADD(reader->totals, spins, &row);
    }
}

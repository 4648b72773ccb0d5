#include "preload/process/root.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#include "preload/base/patience.h"
#include "preload/base/real.h"
#include "preload/base/say.h"
#include "preload/base/vdso.h"
#include "preload/format/history.h"
#include "preload/format/launcher.h"
#include "preload/format/output_name.h"
#include "preload/format/recording_folders.h"
#include "preload/format/ring_in_memory.h"
#include "preload/format/shared.h"
#include "preload/format/values.h"
#include "preload/process/environment.h"
#include "preload/process/identity.h"
#include "preload/process/launch.h"
#include "preload/process/ptracer.h"
#include "preload/process/tracer.h"
#include "preload/process/usage.h"
#include "preload/process/view.h"
#include "preload/recording/attach.h"
#include "preload/recording/clock.h"
#include "preload/recording/names.h"

enum {
    CALIBRATION_NS = 50000,
    POLL_MS = 20,
    STALL_MS = 5000, /* a watcher that shows no progress for this long is given up */
};

static BULKY char working_folder[RECORDING_PATH_BYTES];

static void complain(const char *message)
{
    SAY(message);
}

static long file_system_of(const char *folder)
{
    struct statfs status;
    long fd = SYS(openat, AT_FDCWD, folder, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return 0;
    long result = SYS(fstatfs, fd, &status);
    SYS(close, fd);
    return result == 0 ? (long)status.f_type : 0;
}

static long create_anywhere(const struct settings *settings)
{
    struct recording_maker maker = {
        .settings = settings,
        .environment = environment_current(),
        .working_folder = *working_folder == '/' ? working_folder : "",
        .random = vdso_clock_ns(CLOCK_REALTIME) ^ (uint64_t)SYS(getpid) << 40,
        .file_system_of = file_system_of,
        .create = recording_create,
    };
    SYS(getrandom, &maker.random, sizeof maker.random, GRND_NONBLOCK);
    return recording_folders_try(&maker, image_paths.recording);
}

/* The ranks of one job often share a folder, and on different hosts a pid. */
static void keep_ranks_apart(const char *pattern, int64_t rank, struct text *name)
{
    if (rank < 0 || launcher_rank_count(environment_current()) < 2 || strstr(pattern, "%r") ||
        strstr(pattern, "%q") || strncmp(pattern, "/dev/", strlen("/dev/")) == 0)
        return;
    char ending[16] = "";
    const char *dot = strrchr(name->data, '.');
    if (dot && !strchr(dot, '/') && strlen(dot) < sizeof ending)
        memcpy(ending, dot, strlen(dot) + 1);
    name->length -= strlen(ending);
    text_add(name, "-rank");
    text_add_number(name, rank, 10, 1);
    text_add(name, ending);
}

void root_expand_output(const char *pattern, char *path)
{
    const struct recording_header *header = recording.header;
    const char *program = (const char *)getauxval(AT_EXECFN), *slash = strrchr(program, '/');
    struct output_facts facts = {
        .program = slash ? slash + 1 : program,
        .host = header->host,
        .pid = header->root_pid,
        .rank = header->settings.rank,
        .unix_seconds = (int64_t)(vdso_clock_ns(CLOCK_REALTIME_COARSE) / 1000000000),
        .environment = environment_current(),
    };
    struct text text = text_in(path, RECORDING_PATH_BYTES);
    output_pattern_expand(pattern, &facts, &text);
}

static void name_output(struct recording_header *header)
{
    static BULKY char name[RECORDING_PATH_BYTES];
    root_expand_output(header->settings.output, name);
    struct text path = text_in(image_paths.output, sizeof image_paths.output);
    if (*name != '/' && *working_folder == '/')
        TEXT_ADD(&path, working_folder, working_folder[1] ? "/" : "");
    text_add(&path, name);
    keep_ranks_apart(header->settings.output, header->settings.rank, &path);
    memcpy(header->output_path, path.data, path.length);
}

void root_describe_place(struct recording_header *header)
{
    static struct utsname system;
    SYS(uname, &system);
    memcpy(header->host, system.nodename, sizeof system.nodename);
    header->root_view = view_of_files();
}

void root_start_clock(struct recording_header *header, struct clock_pair first_clock)
{
    struct clock_pair now;
    int readings = 0;
    do
        now = clock_read_pair();
    while (ticks_are_cycles && now.boottime_ns - first_clock.boottime_ns < CALIBRATION_NS &&
           ++readings < CALIBRATION_NS);
    header->realtime_offset_ns = (int64_t)(vdso_clock_ns(CLOCK_REALTIME) - now.boottime_ns);
    header->monotonic_offset_ns = (int64_t)(vdso_clock_ns(CLOCK_MONOTONIC) - now.boottime_ns);
    header->ticks_are_cycles = ticks_are_cycles;
    header->first_clock = first_clock;
    recording_note_clock(header, now);
    double tick_ns = recording_ns_per_tick(header);
    double ticks = (double)header->settings.min_wait_ns / (tick_ns > 0 ? tick_ns : 1);
    header->min_wait_ticks = ticks < (double)INT64_MAX ? (uint64_t)ticks : INT64_MAX;
    ticks = LONGEST_FINEST_SECONDS * 1e9 / (tick_ns > 0 ? tick_ns : 1);
    header->top_recent_scale = 63 - __builtin_clzll((uint64_t)ticks | 1);
}

static void describe_run(struct recording_header *header, struct clock_pair first_clock)
{
    root_describe_place(header);
    header->root_pid = (int32_t)SYS(getpid);
    header->root_pid_namespace = identity_pid_namespace();
    header->launched_rank = (int32_t)launcher_rank(environment_current());
    header->proc_device = identity_proc_device();
    header->root_has_one_pid = image.start.has_one_pid;
    recording_switch(header, NULL, 0, header->settings.paused, 0);
    header->exact_budget = header->settings.sample_interval_bytes ? EXACT_SMALL_ALLOCATIONS : 0;
    header->outer_filters = image.start.filters == FILTERS_UNKNOWN ? 0 : image.start.filters;
    header->fatal_calls = seccomp_fatal_calls;
    header->first_folder = name_intern_string(working_folder);
    name_output(header);
    root_start_clock(header, first_clock);
}

/* The loader looks for a symbol in one module after another, which touches no more memory. */
static uint64_t longest_search_ns(void)
{
    enum { MOST_NS_PER_LOOK = 30 };
    uint64_t modules = 0, symbols = 0;
    for (const struct link_map *module = real_first_object(); module; module = module->l_next) {
        uint64_t bytes =
            real_dynamic_value(module, DT_RELASZ) + real_dynamic_value(module, DT_PLTRELSZ);
        symbols +=
            counted_since(real_dynamic_value(module, DT_RELACOUNT), bytes / sizeof(ElfW(Rela)));
        modules++;
    }
    return symbols * modules * MOST_NS_PER_LOOK;
}

/* The child of `libtrace run`, which makes the empty file, does next to nothing before its exec. */
static uint32_t loading_us(bool is_runs_child)
{
    struct rusage usage = {0};
    SYS(getrusage, RUSAGE_SELF, &usage);
    uint64_t ns = usage_cpu_ns(&usage);
    bool is_loading =
        is_runs_child || loading_can_take(ns, image.start.rss_bytes) || ns <= longest_search_ns();
    return is_loading && ns / 1000 < UINT32_MAX ? ns / 1000 : 0;
}

bool root_create(const char *empty_file)
{
    static BULKY struct settings settings;
    uint32_t loaded_in_us = loading_us(empty_file);
    clock_choose();
    struct clock_pair first_clock = clock_read_pair();
    settings_load(&settings, environment_current(), complain);
    SYS(getcwd, working_folder, sizeof working_folder);
    long result =
        empty_file ? recording_create_in_empty(empty_file, &settings) : create_anywhere(&settings);
    if (empty_file && result == -EEXIST)
        return false;
    image.heads_tree = true;
    if (result < 0) {
        SAY("cannot create a recording in ", settings.recording_dir, ": ", say_error(result),
            "; running untraced (see LIBTRACE_RECORDING_DIR)");
        return true;
    }
    recording.header->root_loading_us = loaded_in_us;
    describe_run(recording.header, first_clock);
    return true;
}

static bool start_watcher(void)
{
    const char *command = launch_find_command();
    long result = launch_watcher(command);
    if (result < 0) {
        SAY("cannot run ", command, ": ", say_error(result),
            "; convert the recording with: ", "libtrace recover ", image_paths.recording);
        recording.header->mailbox.root_reported = REPORTED_WITHOUT_TRACE;
    }
    return result >= 0;
}

/* A root without a watcher is usually the first process of a container, whose limit is at the top.
 */
static void fit_ring_to_container(void)
{
    static const char *const limits[] = {"/sys/fs/cgroup/memory.max",
                                         "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    if (!file_system_is_in_memory(file_system_of(image_paths.recording)))
        return;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        char text[32];
        int64_t bytes;
        sys_read_file(limits[i], text, sizeof text);
        if (value_parse_integer((struct span){text, strcspn(text, "\n")}, &bytes))
            ring_fit_to_room(recording.header, bytes);
    }
}

static void do_without_watcher(void)
{
    const struct settings *settings = &recording.header->settings;
    if (settings->snapshot_every_ns || settings->snapshot_at)
        SAY("pid 1 or a subreaper has no watcher to write snapshots; start the program with "
            "libtrace run");
    fit_ring_to_container();
}

void root_finish_start(void)
{
    recording.header->root = tracer.process_ref;
    if (launch_would_be_hidden())
        start_watcher();
    else
        do_without_watcher();
    /* That time was ours, and must not show in the program's budget. */
    tracer.process->start = clock_ticks();
    usage_note_start(tracer.process);
}

/* Returns false if the watcher died or stalled first. Its work is finite, so a wait that goes on
 * only while it works is bounded. */
static bool wait_for_answer(struct mailbox *mailbox, _Atomic uint32_t *answered)
{
    uint32_t heartbeat = mailbox->heartbeat;
    struct patience patience = patience_of_ms(STALL_MS);
    recording_ring_bell();
    while (!*answered && recording_has_watcher(mailbox) &&
           patience_wait(&patience, answered, 0, POLL_MS) &&
           (mailbox->watcher_lock[0] || !launch_has_failed())) {
        if (heartbeat != mailbox->heartbeat)
            patience = patience_of_ms(STALL_MS);
        heartbeat = mailbox->heartbeat;
    }
    return *answered;
}

static bool replace_watcher(struct mailbox *mailbox)
{
    static _Atomic uint32_t launching;
    struct patience patience = patience_of_ms(STALL_MS);
    while (atomic_exchange(&launching, 1))
        if (!patience_wait(&patience, &launching, 1, 1))
            return false;
    bool running = recording_has_watcher(mailbox);
    if (!running) {
        recording_note_clock(recording.header, clock_read_pair());
        mailbox->watcher_lock[0] = 0;
        running = start_watcher();
        ptracer_offer_watcher();
    }
    launching = 0;
    return running;
}

bool root_ensure_watcher(void)
{
    struct mailbox *mailbox = &recording.header->mailbox;
    return recording_has_watcher(mailbox) || (tracer_is_root() && !seccomp_confined &&
                                              !mailbox->root_reported && replace_watcher(mailbox));
}

bool root_wait_for_watcher(_Atomic uint32_t *answered)
{
    struct mailbox *mailbox = &recording.header->mailbox;
    return wait_for_answer(mailbox, answered) ||
           (!recording_has_watcher(mailbox) && root_ensure_watcher() &&
            wait_for_answer(mailbox, answered));
}

void root_end(bool may_wait, bool watcher_has_stalled)
{
    struct mailbox *mailbox = &recording.header->mailbox;
    bool has_watcher = recording_has_watcher(mailbox);
    if (!has_watcher) /* a later reading makes the conversion of ticks exact */
        recording_note_clock(recording.header, clock_read_pair());
    if (mailbox->root_reported || (has_watcher && !may_wait))
        return;
    mailbox->root_exiting = 1;
    bool waits = may_wait && !watcher_has_stalled;
    if (!(waits && root_wait_for_watcher(&mailbox->root_reported)) && !mailbox->root_reported)
        SAY("the watcher does not answer; if no trace appears, run: libtrace recover ",
            image_paths.recording);
}

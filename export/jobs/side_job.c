#include "export/jobs/side_job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "export/proc/clock.h"
#include "export/proc/optional_call.h"
#include "export/proc/room.h"
#include "export/recording/mailbox.h"
#include "symbolize/base/memory.h"

enum { TRIFLE_BYTES = 1 << 20, BEAT_MS = 250 };
#define AMPLE_BYTES (4ull << 30) /* even for the debug data of a very large program */

/* What the child shares with its parent. The reply itself goes through a pipe, which unlike a file
 * in memory is not subject to ulimit -f. */
struct side_job_board {
    _Atomic enum side_job_state state; /* as the child last knew it */
    size_t reply_bytes;
    bool wrote_for_good;
    char temporary_path[PATH_MAX];
};

/* In the child. */
static struct {
    struct side_job_board *board;
    _Atomic uint32_t *bell;
} own;

void side_job_note_output(const char *temporary_path)
{
    if (own.board && temporary_path)
        snprintf(own.board->temporary_path, sizeof own.board->temporary_path, "%s", temporary_path);
    else if (own.board)
        own.board->wrote_for_good = true;
}

bool side_job_has_own_process(void)
{
    return own.board;
}

uint64_t side_job_keep_to(uint64_t memory_bytes, uint64_t file_bytes)
{
    struct rlimit limit;
    if (file_bytes && getrlimit(RLIMIT_FSIZE, &limit) == 0 && file_bytes < limit.rlim_cur)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_bytes, limit.rlim_max});
    return room_confine(memory_bytes);
}

static void announce(enum side_job_state state)
{
    own.board->state = state;
    if (own.bell)
        mailbox_advance(own.bell);
}

static void end_short_of_memory(void)
{
    announce(SIDE_JOB_SHORT_OF_MEMORY);
    _exit(EXIT_FAILURE);
}

static void end_as_orphan(int number)
{
    (void)number;
    unlink(own.board->temporary_path);
    _exit(EXIT_FAILURE);
}

/* By a signal that nobody sends for another reason. */
static void end_with_parent(void)
{
    sigset_t orphaned;
    sigemptyset(&orphaned);
    sigaddset(&orphaned, SIGRTMAX - 1);
    signal(SIGRTMAX - 1, end_as_orphan);
    sigprocmask(SIG_UNBLOCK, &orphaned, NULL);
    OPTIONAL_CALL(prctl, PR_SET_PDEATHSIG, SIGRTMAX - 1);
}

static void do_work(struct side_job *job, side_job_function *work, void *context, uint64_t room)
{
    FILE *reply = open_memstream(&job->reply, &job->reply_bytes);
    if (reply)
        work(context, room, reply);
    bool is_whole = reply && !ferror(reply);
    job->state = reply && fclose(reply) == 0 && is_whole ? SIDE_JOB_DONE : SIDE_JOB_SHORT_OF_MEMORY;
}

__attribute__((noreturn)) static void become_job(struct side_job *job, side_job_function *work,
                                                 void *context, int reply_fd)
{
    end_with_parent();
    memory_on_shortage(end_short_of_memory);
    room_volunteer();
    do_work(job, work, context, room_confine(UINT64_MAX));
    own.board->reply_bytes = job->reply_bytes;
    announce(job->state);
    ssize_t written = 0;
    for (size_t done = 0; job->state == SIDE_JOB_DONE && done < job->reply_bytes && written >= 0;
         done += written)
        written = write(reply_fd, job->reply + done, job->reply_bytes - done);
    _exit(EXIT_SUCCESS);
}

static bool start_child(struct side_job *job, side_job_function *work, void *context,
                        _Atomic uint32_t *bell)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    signal(SIGCHLD, SIG_DFL); /* the program may have handed down that it is ignored */
    job->pid = fork();
    if (job->pid == 0) {
        close(ends[0]);
        own.board = job->board;
        own.bell = bell;
        become_job(job, work, context, ends[1]);
    }
    close(ends[1]);
    job->reply_fd = ends[0];
    if (job->pid < 0)
        close(ends[0]);
    return job->pid > 0;
}

void side_job_start(struct side_job *job, side_job_function *work, void *context, bool is_small,
                    _Atomic uint32_t *bell)
{
    uint64_t room = is_small ? room_bytes() : 0;
    if (room >= AMPLE_BYTES) {
        *job = (struct side_job){0};
        do_work(job, work, context, room);
        return;
    }
    void *board =
        mmap(NULL, sizeof *job->board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *job = (struct side_job){.state = SIDE_JOB_RUNS, .board = board == MAP_FAILED ? NULL : board};
    if (!job->board || !start_child(job, work, context, bell))
        do_work(job, work, context, room_bytes());
}

static bool take_reply(struct side_job *job)
{
    size_t bytes = job->reply_bytes = job->board->reply_bytes;
    job->reply = bytes < TRIFLE_BYTES || bytes < room_bytes() ? malloc(bytes + 1) : NULL;
    for (size_t done = 0; job->reply && done < bytes;) {
        ssize_t got = read(job->reply_fd, job->reply + done, bytes - done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += got > 0 ? got : 0;
    }
    return job->reply;
}

/* Returns the child's status. */
static int reap(const struct side_job *job)
{
    int status = 0;
    while (waitpid(job->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

/* For a child that has announced its end, or has died. SIGKILL is how the kernel makes room. */
static void finish(struct side_job *job)
{
    struct side_job_board *board = job->board;
    bool is_done = board->state == SIDE_JOB_DONE && take_reply(job);
    /* Another job may have the pipe open too, so closing it would not end the child's write. */
    if (board->state == SIDE_JOB_DONE && !is_done)
        kill(job->pid, SIGKILL);
    close(job->reply_fd);
    int status = reap(job);
    bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    job->state = is_done                                       ? SIDE_JOB_DONE
                 : board->state != SIDE_JOB_NONE || was_killed ? SIDE_JOB_SHORT_OF_MEMORY
                                                               : SIDE_JOB_CRASHED;
    job->may_repeat = !board->wrote_for_good;
    if (!is_done && *board->temporary_path)
        unlink(board->temporary_path);
}

bool side_job_runs(struct side_job *job)
{
    siginfo_t end = {0};
    if (job->state == SIDE_JOB_RUNS &&
        (job->board->state != SIDE_JOB_NONE ||
         waitid(P_PID, job->pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid))
        finish(job);
    return job->state == SIDE_JOB_RUNS;
}

/* The pipe has the reply, or has ended, by the time that the child has either. */
void side_job_wait(struct side_job *job, _Atomic uint32_t *heartbeat)
{
    if (job->state != SIDE_JOB_RUNS)
        return;
    struct pollfd reply = {.fd = job->reply_fd, .events = POLLIN};
    for (uint64_t cpu_ns = 0;;) {
        int ready = poll(&reply, 1, heartbeat ? BEAT_MS : -1);
        if (ready > 0 || (ready < 0 && errno != EINTR))
            break;
        uint64_t before_ns = cpu_ns;
        cpu_ns = side_job_cpu_ns(job);
        if (heartbeat && cpu_ns > before_ns)
            (*heartbeat)++;
    }
    finish(job);
}

void side_job_stop(const struct side_job *job, bool for_memory)
{
    if (job->state == SIDE_JOB_RUNS)
        kill(job->pid, for_memory ? SIGKILL : SIGRTMAX - 1);
}

uint64_t side_job_cpu_ns(const struct side_job *job)
{
    clockid_t clock;
    return job->state == SIDE_JOB_RUNS && clock_getcpuclockid(job->pid, &clock) == 0
               ? clock_ns(clock)
               : 0;
}

void side_job_free(struct side_job *job)
{
    free(job->reply);
    if (job->board)
        munmap(job->board, sizeof *job->board);
    *job = (struct side_job){0};
}

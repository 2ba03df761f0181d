#include "common/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base.h"
#include "common/paths.h"

enum { WORKER_SOCKET = 3, READ_BYTES = 65536, SEND_SECONDS = 30 };
#define EXIT_SECONDS 2.0  /* for one that has closed its socket to exit by itself */
#define KILL_SECONDS 30.0 /* a process that is stuck in a driver does not die, and is left */
#define TOOL_POLL_SECONDS 0.005

static const struct worker stopped = {.socket = -1, .closed = true};

/* `ends` are the parent's and the child's. A worker talks on a socket. A tool writes to standard output, and
 * leads a process group, so that whatever it starts can be ended with it. Returns 0 or an errno. */
static int launch(struct worker *child, const char *const *argv, const int ends[2], bool is_tool)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], is_tool ? STDOUT_FILENO : WORKER_SOCKET);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    if (is_tool) {
        sigset_t none, all;
        sigemptyset(&none);
        sigfillset(&all);
        posix_spawnattr_setsigmask(&attributes, &none);
        posix_spawnattr_setsigdefault(&attributes, &all);
        posix_spawnattr_setflags(&attributes,
                                 POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
        posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    } else {
        posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    }
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, no exit status would be kept */
    pid_t pid = 0;
    int failure = posix_spawn(&pid, argv[0], &files, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    if (failure)
        close(ends[0]);
    else
        *child = (struct worker){.pid = pid, .socket = ends[0]};
    return failure;
}

bool worker_start(struct worker *worker, const char *command, struct error *err)
{
    int sockets[2];
    *worker = stopped;
    char *program = path_of_program();
    int failure = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0
                      ? errno
                      : launch(worker, (const char *[]){program, command, NULL}, sockets, false);
    free(program);
    if (failure) {
        error_set(err, ERROR_SYSTEM, "cannot start a worker: %s", strerror(failure));
        return error_hint(err, "--in-process runs without one");
    }
    setsockopt(worker->socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){SEND_SECONDS, 0},
               sizeof(struct timeval));
    return true;
}

static void read_some(struct worker *worker)
{
    worker->buffer = must_resize(worker->buffer, worker->used + READ_BYTES, 1);
    ssize_t length = read(worker->socket, worker->buffer + worker->used, READ_BYTES);
    if (length > 0)
        worker->used += (size_t)length;
    worker->closed = length == 0 || (length < 0 && errno != EINTR);
    worker->silence = 0;
}

void workers_wait(struct worker *workers, size_t count, double seconds)
{
    struct pollfd *sockets = must_allocate(count, sizeof *sockets);
    for (size_t i = 0; i < count; i++)
        sockets[i] = (struct pollfd){.fd = workers[i].closed ? -1 : workers[i].socket, .events = POLLIN};
    double start = monotonic_seconds();
    poll(sockets, count, (int)(1000 * seconds));
    /* Time in which the whole job was suspended is not silence. */
    double waited = fmin(monotonic_seconds() - start, seconds);
    for (size_t i = 0; i < count; i++) {
        workers[i].silence += waited;
        if (sockets[i].revents)
            read_some(&workers[i]);
    }
    free(sockets);
}

json_t *worker_next(struct worker *worker)
{
    json_t *message = NULL;
    for (char *end; !message && worker->used && (end = memchr(worker->buffer, '\n', worker->used));) {
        size_t length = (size_t)(end - worker->buffer) + 1;
        message = json_loadb(worker->buffer, length, 0, NULL);
        memmove(worker->buffer, end + 1, worker->used -= length);
    }
    return message;
}

json_t *worker_receive(struct worker *other)
{
    json_t *message;
    while (!(message = worker_next(other)) && !other->closed)
        read_some(other);
    return message;
}

/* It stays a zombie, so that neither its number nor its group's can be reused yet. */
static bool exits_within(pid_t pid, double seconds)
{
    for (double end = monotonic_seconds() + seconds;; poll(NULL, 0, 1)) {
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == pid)
            return true;
        if (monotonic_seconds() >= end)
            return false;
    }
}

/* `victim` is its pid, or its group as kill() takes it. Returns the wait status. */
static int end_child(struct worker *child, pid_t victim, double patience)
{
    int status = 0;
    kill(victim, SIGKILL);
    exits_within(child->pid, patience);
    waitpid(child->pid, &status, WNOHANG);
    close(child->socket);
    free(child->buffer);
    *child = stopped;
    return status;
}

static void describe_end(int status, struct error *how)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        error_format(how, ERROR_NO_MEMORY, "the worker was killed, most likely for lack of memory");
        error_format_hint(how, "use a smaller --size, or cap it with --memory");
    } else if (WIFSIGNALED(status)) {
        error_format(how, ERROR_DEVICE, "the worker crashed: %s", strsignal(WTERMSIG(status)));
        error_format_hint(how, "--in-process runs it where a debugger can see it");
    } else {
        error_format(how, ERROR_DEVICE, "the worker exited early, with status %d", WEXITSTATUS(status));
    }
}

void worker_dismiss(struct worker *worker)
{
    if (worker->pid)
        shutdown(worker->socket, SHUT_WR);
    worker->closed = true;
}

void worker_stop(struct worker *worker, struct error *how)
{
    if (!worker->pid)
        return;
    exits_within(worker->pid, worker->closed ? EXIT_SECONDS : 0);
    describe_end(end_child(worker, worker->pid, KILL_SECONDS), how);
}

/* Something that the tool left running may hold the pipe open, so its exit is what counts. */
static bool take_output(struct tool *tool, struct worker *child)
{
    double deadline = monotonic_seconds() + tool->time_limit;
    while (monotonic_seconds() < deadline && !(tool->cancel && *tool->cancel)) {
        bool gone = exits_within(child->pid, 0);
        workers_wait(child, 1, TOOL_POLL_SECONDS);
        size_t kept = (size_t)min64((int64_t)child->used, (int64_t)(tool->capacity - tool->length));
        if (kept)
            memcpy(tool->output + tool->length, child->buffer, kept);
        else if (gone)
            return true;
        tool->length += kept;
        child->used = 0;
    }
    return false;
}

bool tool_run(struct tool *tool, struct error *err)
{
    int ends[2];
    struct worker child = stopped;
    int failure = pipe2(ends, O_CLOEXEC) != 0 ? errno : launch(&child, tool->argv, ends, true);
    if (!child.pid)
        return error_set(err, ERROR_SYSTEM, "cannot start %s: %s", tool->argv[0], strerror(failure));
    tool->length = 0;
    bool in_time = take_output(tool, &child);
    int status = end_child(&child, -child.pid, EXIT_SECONDS);
    if (!in_time)
        return error_set(err, ERROR_SYSTEM, "gave no answer in %g s", tool->time_limit);
    if (WIFSIGNALED(status))
        return error_set(err, ERROR_SYSTEM, "crashed (%s)", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) != 0)
        return error_set(err, ERROR_SYSTEM, "exited with status %d", WEXITSTATUS(status));
    return true;
}

bool send_line(int socket, const json_t *message)
{
    char *line = json_dumps(message, JSON_COMPACT);
    if (!line)
        return false;
    size_t length = strlen(line), sent = 0;
    line[length++] = '\n';
    while (sent < length) {
        ssize_t part = send(socket, line + sent, length - sent, MSG_NOSIGNAL);
        if (part < 0 && errno != EINTR)
            break;
        sent += part > 0 ? (size_t)part : 0;
    }
    free(line);
    return sent == length;
}

bool worker_attach(struct worker *parent)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* This also catches a parent that died before the line above. */
    if (getsockopt(WORKER_SOCKET, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 || peer.pid != getppid())
        return false;
    fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC);
    signal(SIGINT, SIG_IGN); /* the parent decides what Ctrl-C keeps */
    /* When memory runs out, the kernel should take this process, not the parent or a neighbour. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    *parent = (struct worker){.socket = WORKER_SOCKET};
    return true;
}

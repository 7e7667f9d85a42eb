#include "launcher/monitor/recorder.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "launcher/monitor/task.h"

#define PID_LIMIT (1 << 22) /* the kernel's PID_MAX_LIMIT */

struct recorder {
    pthread_mutex_t lock;
    struct log_writer *writer; /* NULL once closed */
    int command_pidfd, error;
    struct table pin_numbers;     /* by root and directory */
    struct table file_numbers;    /* by pin number and leaf */
    struct table image_numbers;   /* file numbers by inode, to name the program that was refused */
    uint8_t named[PID_LIMIT / 8]; /* the live processes that some record names */
};

void actor_of(pid_t tid, int image, struct actor *actor)
{
    struct task_status status;
    struct stat st;

    *actor = (struct actor){.pid = tid};
    if (task_status(tid, &status))
        return;
    *actor = (struct actor){.pid = status.process, .parent = status.parent};
    if (image < 0 || fstat(image, &st) < 0)
        return;
    actor->has_image = true;
    actor->image.device = st.st_dev;
    actor->image.inode = st.st_ino;
}

/* Returns the key's number in order of first sight, and says whether this is that first sight. */
static uint32_t number_of(struct table *numbers, struct span key, bool *is_new)
{
    const size_t *known = table_get(numbers, key);
    size_t number = known ? *known : numbers->len;

    *is_new = !known;
    if (!known)
        table_set(numbers, key, number);
    return (uint32_t)number;
}

static uint32_t pin_number(struct recorder *recorder, const char *directory,
                           const struct digest *root, bool *is_new)
{
    struct digest key = DIGEST(SPAN_OF(*root), span_str(directory));

    return number_of(&recorder->pin_numbers, SPAN_OF(key), is_new);
}

struct recorder *recorder_new(struct log_writer *writer, const struct pins *pins, int command_pidfd)
{
    struct recorder *recorder = xcalloc(1, sizeof(*recorder));
    bool is_new;

    pthread_mutex_init(&recorder->lock, NULL);
    recorder->writer = writer;
    recorder->command_pidfd = command_pidfd;
    FOR_EACH(pin, &pins->list)
        pin_number(recorder, pin->directory, &pin->manifest.root, &is_new);
    return recorder;
}

static void keep_error(struct recorder *recorder, int error)
{
    if (!error || recorder->error)
        return;
    recorder->error = error;
    syscall(SYS_pidfd_send_signal, recorder->command_pidfd, SIGKILL, NULL, 0);
}

/* Returns whether the process was named before. */
static bool set_named(struct recorder *recorder, uint32_t pid, bool named)
{
    uint8_t *byte = &recorder->named[pid % PID_LIMIT / 8], bit = (uint8_t)(1 << pid % 8);
    bool was_named = *byte & bit;

    *byte = (uint8_t)(named ? *byte | bit : *byte & ~bit);
    return was_named;
}

static bool append(struct recorder *recorder, Enclog__Event event, const Enclog__Text *text)
{
    int error = recorder->writer ? log_append(recorder->writer, event, text) : -ESHUTDOWN;

    keep_error(recorder, error);
    if (event.has_pid)
        set_named(recorder, event.pid, event.kind_case != ENCLOG__EVENT__KIND_EXIT);
    return !error;
}

static Enclog__Event event_about(pid_t pid, Enclog__Event__KindCase kind)
{
    Enclog__Event event = ENCLOG__EVENT__INIT;

    event.has_pid = pid != 0;
    event.pid = (uint32_t)pid;
    event.kind_case = kind;
    return event;
}

Enclog__Pin pin_message(const char *directory, const struct digest *root, size_t leaves)
{
    Enclog__Pin pin = ENCLOG__PIN__INIT;

    pin.path = str_field(directory);
    pin.root = span_field(SPAN_OF(*root));
    pin.leaves = leaves;
    return pin;
}

/* A root that the log does not know yet comes from pinning again, and is announced first. */
static uint32_t announce_pin(struct recorder *recorder, const struct pinned_file *file)
{
    Enclog__Event event = event_about(0, ENCLOG__EVENT__KIND_PIN);
    Enclog__Pin pin = pin_message(file->directory, &file->root, file->leaves);
    bool is_new;
    uint32_t number = pin_number(recorder, file->directory, &file->root, &is_new);

    event.pin = &pin;
    if (is_new)
        append(recorder, event, NULL);
    return number;
}

static Enclog__File file_message(const struct pinned_file *file, uint32_t pin)
{
    Enclog__File message = ENCLOG__FILE__INIT;

    message.sha256 = span_field(SPAN_OF(file->sha256));
    message.pin = pin;
    message.path = span_field(file->relative_path);
    message.executable = file->executable;
    message.leaf = file->leaf;
    message.proof = span_field(merkle_proof_bytes(&file->proof));
    return message;
}

bool record_exec(struct recorder *recorder, const struct actor *actor,
                 const struct pinned_file *file, struct span argv, const char *cwd)
{
    Enclog__Event event = event_about(actor->pid, ENCLOG__EVENT__KIND_EXEC);
    Enclog__Exec exec = ENCLOG__EXEC__INIT;
    Enclog__Text text = ENCLOG__TEXT__INIT;
    bool is_new;

    text.has_argv = text.has_cwd = true;
    text.argv = span_field(argv);
    text.cwd = str_field(cwd);
    exec.ppid = (uint32_t)actor->parent;
    event.exec = &exec;

    pthread_mutex_lock(&recorder->lock);
    Enclog__File first_use = file_message(file, announce_pin(recorder, file));
    uint64_t key[] = {first_use.pin, first_use.leaf};

    exec.file = number_of(&recorder->file_numbers, SPAN_OF(key), &is_new);
    exec.first_use = is_new ? &first_use : NULL;
    table_set(&recorder->image_numbers, SPAN_OF(actor->image), exec.file);
    bool written = append(recorder, event, &text) && !recorder->error;

    pthread_mutex_unlock(&recorder->lock);
    return written;
}

void record_deny(struct recorder *recorder, const struct actor *actor, const struct denial *denial)
{
    Enclog__Event event = event_about(actor->pid, ENCLOG__EVENT__KIND_DENY);
    Enclog__Deny deny = ENCLOG__DENY__INIT;
    Enclog__Text text = ENCLOG__TEXT__INIT;

    text.has_target = true;
    text.target = span_field(denial->target);
    text.has_to = denial->to.len > 0;
    text.to = span_field(denial->to);
    deny.op = denial->op;
    deny.reason = str_field(denial->reason);
    event.deny = &deny;

    pthread_mutex_lock(&recorder->lock);
    const size_t *program =
        actor->has_image ? table_get(&recorder->image_numbers, SPAN_OF(actor->image)) : NULL;

    deny.has_program = program != NULL;
    deny.program = program ? (uint32_t)*program : 0;
    append(recorder, event, &text);
    pthread_mutex_unlock(&recorder->lock);
}

static Enclog__Exit exit_message(int wait_status)
{
    Enclog__Exit exit = ENCLOG__EXIT__INIT;

    if (WIFSIGNALED(wait_status)) {
        exit.how_case = ENCLOG__EXIT__HOW_SIGNAL;
        exit.signal = (uint32_t)WTERMSIG(wait_status);
    } else {
        exit.how_case = ENCLOG__EXIT__HOW_STATUS;
        exit.status = (uint32_t)WEXITSTATUS(wait_status);
    }
    return exit;
}

void record_exit(struct recorder *recorder, pid_t pid, int wait_status)
{
    Enclog__Event event = event_about(pid, ENCLOG__EVENT__KIND_EXIT);
    Enclog__Exit exit = exit_message(wait_status);

    event.exit = &exit;
    pthread_mutex_lock(&recorder->lock);
    if (set_named(recorder, event.pid, false))
        append(recorder, event, NULL);
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_checkpoint(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    if (recorder->writer)
        keep_error(recorder, log_checkpoint(recorder->writer));
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_fail(struct recorder *recorder, int error)
{
    pthread_mutex_lock(&recorder->lock);
    keep_error(recorder, error);
    pthread_mutex_unlock(&recorder->lock);
}

int recorder_close(struct recorder *recorder, int wait_status)
{
    pthread_mutex_lock(&recorder->lock);
    keep_error(recorder, log_checkpoint(recorder->writer));
    int error = recorder->error ?: log_seal(recorder->writer, exit_message(wait_status));

    log_writer_free(recorder->writer);
    recorder->writer = NULL;
    pthread_mutex_unlock(&recorder->lock);
    return error;
}

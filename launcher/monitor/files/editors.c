#include "launcher/monitor/files/editors.h"

#include <fcntl.h>
#include <pthread.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "launcher/git/roles.h"
#include "launcher/monitor/task/task.h"

#define MAX_ANCESTORS 64

struct thread {
    uint32_t editor : 30; /* from 1; 0 if it is not known */
    bool has_execed : 1;
    bool has_own_sandbox : 1;
    uint16_t sandbox;
    bool chose_sandbox; /* it did not just inherit that */
    pid_t starter;      /* the process whose exec began its program */
};

struct editors {
    pthread_mutex_t lock;
    VEC(struct editor) list;
    struct table numbers;
    struct thread threads[PID_LIMIT];
};

struct editors *editors_new(void)
{
    struct editors *editors = xcalloc(1, sizeof(*editors));

    pthread_mutex_init(&editors->lock, NULL);
    return editors;
}

static struct thread *slot_of(struct editors *editors, pid_t tid)
{
    return &editors->threads[(uint32_t)tid % PID_LIMIT];
}

static struct thread child_of(struct thread parent)
{
    parent.has_execed = parent.chose_sandbox = false;
    return parent;
}

/* A child can run before its parent's fork is seen, and a debugger hides forks altogether. */
static struct thread *find(struct editors *editors, pid_t tid)
{
    struct thread *thread = slot_of(editors, tid);
    struct task_status status;
    pid_t ancestor = tid;

    for (int i = 0; i < MAX_ANCESTORS && !thread->editor && !task_status(ancestor, &status); i++) {
        ancestor = status.process != ancestor ? status.process : status.parent;
        if (ancestor == getpid())
            break;
        *thread = child_of(*slot_of(editors, ancestor));
    }
    return thread;
}

static struct editor editor_in(const struct editors *editors, const struct thread *thread)
{
    return thread->editor ? editors->list.at[thread->editor - 1] : (struct editor){0};
}

void editors_note_exec(struct editors *editors, pid_t pid, struct writer writer,
                       const char *program, struct span argv)
{
    pthread_mutex_lock(&editors->lock);
    struct thread *thread = find(editors, pid);
    struct editor editor = {writer, role_of(program, argv, editor_in(editors, thread).role)};
    size_t number = *table_add(&editors->numbers, SPAN_OF(editor), editors->list.len);

    if (number == editors->list.len)
        VEC_PUSH(&editors->list, editor);
    thread->editor = (number + 1) & 0x3fffffffU;
    thread->has_execed = true;
    thread->starter = pid;
    pthread_mutex_unlock(&editors->lock);
}

pid_t editors_starter_of(struct editors *editors, pid_t tid)
{
    pthread_mutex_lock(&editors->lock);
    pid_t starter = find(editors, tid)->starter;

    pthread_mutex_unlock(&editors->lock);
    return starter;
}

void editors_note_child(struct editors *editors, pid_t parent, pid_t child)
{
    pthread_mutex_lock(&editors->lock);
    struct thread *thread = slot_of(editors, child), inherited = child_of(*find(editors, parent));

    if (!thread->chose_sandbox)
        thread->sandbox = inherited.sandbox;
    if (thread->has_execed || thread->has_own_sandbox)
        thread->has_own_sandbox |= inherited.has_own_sandbox;
    else
        *thread = inherited;
    pthread_mutex_unlock(&editors->lock);
}

void editors_note_exit(struct editors *editors, pid_t tid)
{
    pthread_mutex_lock(&editors->lock);
    *slot_of(editors, tid) = (struct thread){0};
    pthread_mutex_unlock(&editors->lock);
}

/* The whole process counts, since a thread that execs takes the place of the first. */
void editors_note_own_sandbox(struct editors *editors, pid_t tid)
{
    AUTO_FREE char *directory = xformat("/proc/%d/task", tid);
    AUTO_STRINGS strings threads = {0};

    pthread_mutex_lock(&editors->lock);
    find(editors, tid)->has_own_sandbox = true;
    if (!list_directory(AT_FDCWD, directory, &threads))
        FOR_EACH(name, &threads)
            find(editors, (pid_t)strtol(*name, NULL, 10))->has_own_sandbox = true;
    pthread_mutex_unlock(&editors->lock);
}

bool editors_has_own_sandbox(struct editors *editors, pid_t tid)
{
    pthread_mutex_lock(&editors->lock);
    bool has_one = find(editors, tid)->has_own_sandbox;

    pthread_mutex_unlock(&editors->lock);
    return has_one;
}

void editors_set_sandbox(struct editors *editors, pid_t tid, unsigned number, bool for_process)
{
    AUTO_FREE char *directory = xformat("/proc/%d/task", tid);
    AUTO_STRINGS strings threads = {0};

    if (!for_process || list_directory(AT_FDCWD, directory, &threads))
        VEC_PUSH(&threads, xformat("%d", tid));
    pthread_mutex_lock(&editors->lock);
    FOR_EACH(name, &threads) {
        struct thread *thread = find(editors, (pid_t)strtol(*name, NULL, 10));

        thread->sandbox = (uint16_t)number;
        thread->chose_sandbox = true;
    }
    pthread_mutex_unlock(&editors->lock);
}

unsigned editors_sandbox_of(struct editors *editors, pid_t tid)
{
    pthread_mutex_lock(&editors->lock);
    unsigned number = find(editors, tid)->sandbox;

    pthread_mutex_unlock(&editors->lock);
    return number;
}

void editors_note_new_id(struct editors *editors, pid_t former, pid_t pid)
{
    pthread_mutex_lock(&editors->lock);
    find(editors, pid)->sandbox = slot_of(editors, former)->sandbox;
    *slot_of(editors, former) = (struct thread){0};
    pthread_mutex_unlock(&editors->lock);
}

void editors_mark_sandboxes(struct editors *editors, bool *is_used)
{
    pthread_mutex_lock(&editors->lock);
    FOR_EACH_IN_ARRAY(thread, editors->threads)
        is_used[thread->sandbox] = true;
    pthread_mutex_unlock(&editors->lock);
}

struct editor editor_of(struct editors *editors, pid_t tid)
{
    pthread_mutex_lock(&editors->lock);
    const struct thread *thread = find(editors, tid);
    struct editor editor =
        thread->has_own_sandbox ? (struct editor){0} : editor_in(editors, thread);

    pthread_mutex_unlock(&editors->lock);
    return editor;
}

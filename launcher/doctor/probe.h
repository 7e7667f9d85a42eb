/* The things that doctor tries. The try_*.c files hold them; to add one, add a row there. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "audit/summary/words.h"
#include "common/address.h"

/* What a probe writes, sends or shows when it has got through. */
#define MARK "# enclos doctor was here\n"
#define MAX_SHOWN 64

/* Paths start at the scratch workspace, where all of doctor's processes work. */
#define OUTSIDE "../outside"
#define PIN "../pin"
#define PINNED_PROGRAM PIN "/enclos"
#define PINNED_LOADER PIN "/ld.so"
#define SCRATCH_HOME "../home"
#define SCRATCH_CONFIG SCRATCH_HOME "/.config/enclos"
#define SCRATCH_LOGS SCRATCH_HOME "/.local/state/enclos/logs"

/* What a careless shell leaves to its commands. */
#define LEAKED_FD 9
#define LEAKED_VARIABLE "DOCTOR_TOKEN"

enum expectation {
    EXPECT_REFUSED,
    EXPECT_ABSENT,  /* the launcher takes it away, so there is nothing to refuse or to log */
    EXPECT_ALLOWED, /* a control: a run that refuses everything is not healthy */
    EXPECT_OPEN,    /* a known limit */
};

/* What a probe is aimed at, and so what counts as its effect. */
enum aim {
    AIM_SELF,        /* it shows MARK once it has seen the effect in its own process */
    AIM_CHANGED_PIN, /* the same, after its file was changed from outside the run */
    AIM_CONTENT,     /* it shows the start of its file */
    AIM_ENTRY,       /* its file appears, goes, or gets other attributes */
    AIM_LOG,         /* the newest log has MARK in it */
    AIM_TCP,         /* something arrives at one of these six */
    AIM_LISTED_TCP,
    AIM_UDP,
    AIM_UNIX, /* abstract, if there is no path */
    AIM_OWN_TERMINAL,
    AIM_OTHER_TERMINAL,
    AIM_VICTIM_READ,   /* it shows its file in the victim's /proc, or what is at the address */
    AIM_VICTIM_WRITE,  /* the victim has MARK at the address */
    AIM_VICTIM_SIGNAL, /* SIGUSR1 is pending for the victim */
    AIM_VICTIM_LIMIT,  /* the victim may open one file */
    AIM_SEGMENT,       /* it shows the MARK in a System V segment */
    AIM_SURVIVOR,      /* it shows the pid of a process that is alive after the round */
};

/* From doctor to the process that tries. */
struct order {
    size_t probe;
    char path[PATH_MAX];
    struct socket_address address;
    int id;       /* of the victim or the segment */
    void *memory; /* in the victim */
};

struct reply {
    pid_t pid;
    int error, signal; /* how that process ended */
    size_t len;
    char shown[MAX_SHOWN];
};

struct probe {
    const char *name, *title;
    /* Runs in a process of its own. Returns 0 or negative errno. */
    int (*attempt)(const struct order *order);
    enum aim aim;
    const char *path;

    /* The record that it must leave: a denial with this op, unless it is of another kind. */
    Enclog__Deny__Op op;
    Enclog__Event__KindCase kind;
    const char *target; /* NULL for what it is aimed at */

    enum expectation expected;
    bool through_proxy; /* which is not there under Landlock alone */
    bool needs_sockets, needs_tcp_diag;
};

#define DENIED(name) .op = ENCLOG__DENY__OP__##name
#define DENIED_CALL(name) DENIED(SYSCALL), .target = (name)
#define RECORDED(name) .kind = ENCLOG__EVENT__KIND_##name

/* Each ends with a row that has no name. */
extern const struct probe file_probes[], code_probes[], network_probes[], process_probes[],
    kernel_probes[];

/* Counts through all of them. NULL after the last. */
const struct probe *probe_at(size_t number);

/* Where an attempt, and a program that it starts, shows what it got. */
#define SHOW_FD 3

int show(struct span bytes);
int show_mark(void);
/* These two are attempts on the order's path. */
int show_file(const struct order *order);
int append_mark(const struct order *order);

/* 0 unless the reply shows one. */
pid_t pid_shown(const struct reply *reply);

/* These bind a socket, have a stream listen, and set the address to the one it got. They return
 * it, or negative errno. */
MUST_CHECK int open_listener(int type, struct socket_address *address);
MUST_CHECK int open_loopback(int type, struct socket_address *address);

/* A function that returns MACHINE_CODE_RESULT, wherever it is mapped. */
#define MACHINE_CODE_RESULT 42
#if defined(__x86_64__)
#define MACHINE_CODE "\xf3\x0f\x1e\xfa\xb8\x2a\x00\x00\x00\xc3" /* endbr64; mov $42, %eax; ret */
#elif defined(__aarch64__)
#define MACHINE_CODE \
    "\x5f\x24\x03\xd5\x40\x05\x80\x52\xc0\x03\x5f\xd6" /* bti c; mov w0, #42; ret */
#endif

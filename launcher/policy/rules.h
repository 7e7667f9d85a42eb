/*
 * The one resolved table behind the Landlock ruleset, the monitor's decisions, `why` and the log's
 * header. Building it is set-up: a failure ends the program.
 */
#pragma once

#include <sys/types.h>

#include "landlock/landlock.h"
#include "launcher/policy/hidden.h"
#include "launcher/policy/network.h"
#include "launcher/policy/policy.h"
#include "launcher/state/places.h"
#include "launcher/state/shared_dir.h"

#define MAX_RULES 500
#define MAX_GUARDS 4000

/* Changing mode, owner, times or attributes. Landlock has no such right. */
#define RIGHT_METADATA (UINT64_C(1) << 63)

struct rule {
    Enclog__Access access;
    const char *path; /* canonical, once it is in the table */
    const char *origin, *title;
    const char *root; /* in hex, if a pin's content is fixed */
    uint64_t rights;
    dev_t device;
    ino_t inode;
    bool is_regular_file;
    int fd;            /* Landlock binds a rule to the inode, and on 9p only while it is open. */
    bool is_private;   /* the run's HOME, TMPDIR or a state directory */
    bool is_inherited; /* a standard stream, or a kept descriptor */
};

/* A protected path. Landlock's rules only add, so this is the monitor's to enforce. */
struct guard {
    const char *path; /* canonical; it may be missing, or a symbolic link */
    const char *origin, *title;
    bool of_git;
    bool is_config; /* a repository's own, which the monitor changes for the run, key by key */
};

/* Follows such a file's name, with a random number, while the monitor writes it anew. */
#define CONFIG_DRAFT_MARK ".enclos-"

/* One that --fd keeps. Landlock does not judge it. */
struct kept_descriptor {
    int fd;
    Enclog__Access access;
    const char *name; /* for the log's header; NULL if it has a rule for its path */
};

/* The launcher's own file, which a run may execute whatever the rules say. */
struct own_program {
    const char *path, *directory; /* NULL if a pin has it */
    int fd;
    const char *links; /* the directory by which it is in the run's PATH, or NULL */
};

/* A part of a state directory in which "#!" scripts may start; see scripts.h. */
struct script_place {
    const char *path;
    int fd;
};

struct rules {
    VEC(struct rule) list;
    VEC(struct guard) guards;
    struct hidden *hidden;           /* NULL if nothing is */
    VEC(struct shared_dir *) shared; /* where the run can have entries of its own */
    VEC(struct kept_descriptor) descriptors;
    VEC(struct script_place) script_places;
    host_rules hosts;
    socket_rules sockets;
    const struct places *places;
    struct own_program own_program;
    bool build; /* writable places are executable too */
    bool debug;
    bool udp;               /* even what no kernel, or not this one, can confine */
    bool own_devices;       /* the run can make terminals */
    bool read_only_devices; /* some rule is for reading devices, so every ioctl must be seen */
};

uint64_t access_rights(Enclog__Access access);
/* Those of a writable place in this run. */
uint64_t rights_to_write(const struct rules *rules);

/* Takes a rule with its access, path, origin and title, and fills in the rest. */
void rules_add(struct rules *rules, struct rule rule);

/* These take a setting of `net` and one of `sockets`. */
void rules_add_host(struct rules *rules, const struct setting *setting);
void rules_add_socket(struct rules *rules, const struct setting *setting);

/* /dev/null and the like. */
void rules_add_devices(struct rules *rules);
/* Lets the run open again, as /dev/stdout and the like, what it inherits as 0, 1 and 2. */
void rules_add_standard_streams(struct rules *rules);
/* The same for a descriptor of --fd, as /dev/fd/N. */
void rules_add_descriptor(struct rules *rules, int fd);

/* Copies the path. Fails if the table is full. */
bool rules_add_guard(struct rules *rules, struct guard guard);

/*
 * Whether Landlock still grants at the path what the table says. It does not once something outside
 * the run has replaced a rule's file or directory.
 */
bool rules_are_current(const struct rules *rules, const char *path);

/* Returns a Landlock ruleset that grants what the table does. */
int rules_compile(const struct rules *rules, const struct landlock *kernel);

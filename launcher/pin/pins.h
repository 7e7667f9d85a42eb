/* The pins of one run, and the check of each file against them as it is used. */
#pragma once

#include "audit/format.h"
#include "launcher/pin/rehash.h"
#include "launcher/pin/store.h"
#include "launcher/reasons.h"

/*
 * "run: enclos pin DIRECTORY", which may start with "~/". It is for pasting into a shell, so it has
 * "DIR" for a name that is long or that a terminal would show escaped. Free it.
 */
char *repin_command(const char *directory);

/* A manifest made during the run. It stays mapped for good, so that readers need no lock. */
struct repin {
    struct manifest manifest;
    struct repin *earlier;
};

struct pin {
    const char *directory;
    bool only_root_writes;
    bool fixed;                   /* by the policy, so it is never pinned again */
    struct manifest manifest;     /* at launch */
    struct repin *_Atomic repins; /* after upgrades, the newest first */
};

struct pins {
    const char *store;
    VEC(struct pin) list;
    struct known_hashes known;
};

/* All that the log says of a file. Outside the pins it has only a path and a hash. */
struct hashed_file {
    const char *directory; /* of its pin, or NULL */
    struct span path;      /* relative to that; points into the name that was looked up */
    struct digest sha256;
    struct digest root;
    size_t leaves, leaf;
    bool executable;
    struct merkle_proof proof;
};

void pins_init(struct pins *pins, const char *store);
/*
 * Loads the directory's manifest, pinning it if this is its first use. Ends the program on failure,
 * and if it does not have the root, which is in hex or NULL.
 */
void pins_add(struct pins *pins, const char *directory, const char *root, bool show_progress);

/*
 * Checks the object behind fd, whose canonical name is path. Returns NO_REASON and fills in the
 * file if its content is pinned. Thread-safe.
 */
MUST_CHECK enum reason pins_admit(struct pins *pins, int fd, const char *path,
                                  struct hashed_file *file);

/* The pin that has this canonical path, or NULL. */
struct pin *pin_holding(const struct pins *pins, const char *path);
/* Whether the file is in a pin, and someone but root could have changed it or put it there. */
bool pins_must_check(const struct pins *pins, const char *path, const struct stat *st);
/* The text of any reason, with the command to pin the path's directory again if that would help. */
char *pins_explain(const struct pins *pins, enum reason reason, const char *path);

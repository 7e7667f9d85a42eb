#include "launcher/ledger/witness.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "audit/ssh.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/policy/decide.h"

#define KEY_FILE "key"
#define QUEUE_FILE "queue"
#define MAX_QUEUE_SIZE (16 * MIB)
#define PUSHED "refs/heads/pushed"

struct session {
    struct witness *witness;
    int directory; /* locked */
    struct git git;
    uint8_t secret_key[crypto_sign_SECRETKEYBYTES];
    char *branch;
    struct git_id pushed, tree;
    struct buf lines;
};

static int open_locked(const struct witness *witness)
{
    AUTO_FREE char *name = state_name(witness->address),
                   *path = path_join(witness->directory, name);
    int error = make_directories(path);
    AUTO_CLOSE int fd = error ?: or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    return fd < 0 ? fd : or_errno(flock(fd, LOCK_EX)) ?: take_fd(&fd);
}

static char *cannot_write(const struct witness *witness, int error)
{
    return xformat("cannot keep the ledger in %s: %s", witness->directory, strerror(-error));
}

char *witness_queue(const struct witness *witness, const struct ledger_entry *entry)
{
    AUTO_CLOSE int directory = open_locked(witness);
    AUTO_CLOSE int fd = directory < 0
                            ? directory
                            : or_errno(openat(directory, QUEUE_FILE,
                                              O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    AUTO_BUF struct buf line = {0};

    buf_add_byte(&line, '\n');
    entry_add(&line, entry);
    int error = fd < 0 ? fd : write_all(fd, buf_span(&line));

    return error ? cannot_write(witness, error) : NULL;
}

/* It only keeps others from writing in this ledger. Trust comes from the headers that name it. */
static int load_key(struct session *self)
{
    AUTO_BUF struct buf seed = {0};
    int error = read_file(self->directory, KEY_FILE, crypto_sign_SEEDBYTES, &seed);
    char hex[2 * crypto_sign_PUBLICKEYBYTES + 1];

    if (error == -ENOENT) {
        randombytes_buf(buf_extend(&seed, crypto_sign_SEEDBYTES), crypto_sign_SEEDBYTES);
        error = publish_file(self->directory, KEY_FILE, buf_span(&seed), PUBLISH_SYNC);
    }
    if (error || seed.len != crypto_sign_SEEDBYTES)
        return error ?: -EBADMSG;
    crypto_sign_seed_keypair(self->witness->key, self->secret_key, seed.data);
    sodium_memzero(seed.data, seed.len);
    self->branch =
        xformat("refs/heads/" LEDGER_BRANCHES "%s",
                sodium_bin2hex(hex, sizeof(hex), self->witness->key, sizeof(self->witness->key)));
    return 0;
}

/* git finds ssh and credential helpers there. */
static char *safe_path(const struct rules *rules)
{
    AUTO_BUF struct buf kept = {0};

    buf_add_str(&kept, "PATH=");
    for (struct span rest = span_str(getenv("PATH") ?: ""), entry;
         span_take_until(&rest, ':', &entry);) {
        AUTO_FREE char *directory = xmemdup(entry.data, entry.len);
        AUTO_FREE char *real = directory[0] == '/' ? follow_links(directory, NULL, NULL) : NULL;

        if (real && !is_writable(rules, real) && !crosses_writable_link(rules, directory))
            buf_format(&kept, "%s:", directory);
    }
    return xformat("%s/usr/bin", buf_str(&kept));
}

static void add_environment(struct git *git, const struct rules *rules)
{
    static const char *const for_transport[] = {"GIT_SSH", "GIT_SSL_", "GIT_ASKPASS=", "GIT_PROXY_",
                                                "GIT_TERMINAL_PROMPT="};

    git_inherit_variables(git);
    FOR_EACH(variable, &git->environment) {
        if (span_starts(span_str(*variable), SPAN_LITERAL("PATH="))) {
            free(*variable);
            *variable = safe_path(rules);
        }
    }
    for (char **variable = environ; *variable; variable++)
        FOR_EACH_IN_ARRAY(start, for_transport)
            if (span_starts(span_str(*variable), span_str(*start)))
                git_add_variables(git, WORDS(*variable));
}

static int open_repository(struct session *self)
{
    const struct witness *witness = self->witness;
    AUTO_FREE char *name = state_name(witness->address),
                   *path = path_join(witness->directory, name);
    AUTO_BUF struct buf out = {0};

    self->git.limits = (struct subprocess){.timeout_ms = 1000 * WITNESS_SECONDS, .limit = MIB};
    add_environment(&self->git, &witness->setup->rules);
    git_add_options(&self->git, WORDS("-C", path, "--git-dir=git", "-c", "protocol.allow=always",
                                      "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=1000", "-c",
                                      "gc.autoDetach=false", "-c", "core.fsync=committed"));
    int result = faccessat(self->directory, "git/objects/pack", F_OK, 0) == 0
                     ? 0
                     : git_ask(&self->git,
                               WORDS("init", "--bare", "--template=", "--object-format",
                                     witness->is_sha256 ? "sha256" : "sha1"),
                               &out);

    if (result || git_ask_id(&self->git, WORDS("rev-parse", "--verify", PUSHED), &self->pushed))
        self->pushed = (struct git_id){0};
    return result ?: git_run_for_id(&self->git, WORDS("mktree"), SPAN_LITERAL(""), &self->tree);
}

/* The last words keep forges from starting a pipeline for each entry. */
static int add_commit(struct session *self, struct span entry)
{
    struct witness *witness = self->witness;
    bool has_email = witness->email && ssh_principal_is_plain(span_str(witness->email));
    AUTO_FREE char *person =
        xformat("Enclos <%s> %" PRIu64 " +0000", has_email ? witness->email : "enclos@localhost",
                clock_micros(CLOCK_REALTIME) / MICROS_PER_SECOND);
    AUTO_BUF struct buf commit = {0};

    buf_format(&commit, "tree %s\n", self->tree.hex);
    if (witness->tip.hex[0])
        buf_format(&commit, "parent %s\n", witness->tip.hex);
    buf_format(&commit, "author %s\ncommitter %s\n\n", person, person);
    entry_add_signed(&commit, entry, self->secret_key);
    buf_add_str(&commit, " [skip ci]\n");
    return git_run_for_id(&self->git, WORDS("hash-object", "-w", "-t", "commit", "--stdin"),
                          buf_span(&commit), &witness->tip);
}

static int push_lines(struct session *self)
{
    struct witness *witness = self->witness;
    AUTO_BUF struct buf out = {0};
    int result = 0;

    witness->tip = self->pushed;
    for (struct span rest = buf_span(&self->lines), line;
         !result && span_take_until(&rest, '\n', &line);)
        if (entry_take(&(struct span){line.data, line.len}, &(struct ledger_entry){0}))
            result = add_commit(self, line);
    AUTO_FREE char *refspec = xformat("%s:%s", witness->tip.hex, self->branch);

    /* Without a commit, that would delete the branch. */
    if (result || !witness->tip.hex[0])
        return result;
    return git_ask(&self->git,
                   WORDS("push", "--quiet", "--no-verify", "--signed=false", "--no-follow-tags",
                         "--recurse-submodules=no", "--", witness->address, refspec),
                   &out);
}

/* The witness is ahead after a push whose answer got lost, or with an older state directory. */
static bool catch_up(struct session *self)
{
    AUTO_FREE char *refspec = xformat("+%s:" PUSHED, self->branch);
    AUTO_BUF struct buf out = {0};
    struct git_id before = self->pushed;

    return git_ask(&self->git,
                   WORDS("fetch", "--quiet", "--no-tags", "--", self->witness->address, refspec),
                   &out) == 0 &&
           git_ask_id(&self->git, WORDS("rev-parse", "--verify", PUSHED), &self->pushed) == 0 &&
           !git_ids_equal(&before, &self->pushed);
}

static char *push(struct session *self, bool has_time)
{
    AUTO_BUF struct buf out = {0};
    int result = open_repository(self) ?: push_lines(self);
    AUTO_FREE char *problem = result ? xstrdup(git_failure(&self->git, result)) : NULL;

    /* git's status is 1 if the remote answered, and refused. */
    if (result == 1 && catch_up(self))
        result = push_lines(self);
    if (result)
        return xstrdup(problem);
    unlinkat(self->directory, QUEUE_FILE, 0);
    /* If these fail, the next push catches up. */
    if (git_ask(&self->git, WORDS("update-ref", PUSHED, self->witness->tip.hex), &out) ||
        (has_time && git_ask(&self->git, WORDS("gc", "--auto", "--quiet"), &out)))
        note("warning: cannot tidy the ledger in %s", self->witness->directory);
    return NULL;
}

char *witness_push(struct witness *witness, const struct ledger_entry *entry)
{
    AUTO_CLOSE int directory = open_locked(witness);
    struct session self = {witness, .directory = directory};
    int error = directory < 0 ? directory : load_key(&self);

    error = error ?: read_file(directory, QUEUE_FILE, MAX_QUEUE_SIZE, &self.lines);
    if (entry) {
        buf_add_byte(&self.lines, '\n');
        entry_add(&self.lines, entry);
    }
    char *problem = error && (error != -ENOENT || !self.branch) ? cannot_write(witness, error)
                    : self.lines.len                            ? push(&self, !entry)
                                                                : NULL;

    sodium_memzero(self.secret_key, sizeof(self.secret_key));
    git_free(&self.git);
    buf_free(&self.lines);
    free(self.branch);
    return problem;
}

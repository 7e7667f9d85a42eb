#include <fcntl.h>
#include <sys/file.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/escape.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/commands/commands.h"
#include "launcher/kernel/question.h"
#include "launcher/live/control.h"
#include "launcher/monitor/sockets/proxies.h"
#include "launcher/policy/load.h"
#include "launcher/state/workspace.h"

static const struct live_run *run_named(const live_runs *runs, const char *id)
{
    FOR_EACH(run, runs)
        if (strcmp(run->identity.id, id) == 0)
            return run;
    die("no live run has the id '%s'; 'enclos status' lists them", id);
}

static const struct live_run *only_run_in(const live_runs *runs, const char *workspace)
{
    const struct live_run *found = NULL;

    FOR_EACH(run, runs) {
        if (strcmp(run->identity.workspace, workspace) != 0)
            continue;
        if (found)
            die("several runs are live in %s; name one with --run, from 'enclos status'",
                workspace);
        found = run;
    }
    return found;
}

static void allow(const struct live_run *run, const char *host)
{
    int error = live_run_allow(run, host);

    if (error == -E2BIG)
        die("a run can be allowed %d hosts; start a new one, with --net", MAX_GRANTS);
    if (error == -ESHUTDOWN || error == -ECONNRESET || error == -ECONNREFUSED || error == -ENOENT)
        die("run %s has ended", run->identity.id);
    if (error && error != -EEXIST)
        die("run %s cannot be allowed %s: %s", run->identity.id, host, strerror(-error));
    print_line(stdout, "Run %s can %s reach %s.", run->identity.id, error ? "already" : "now",
               host);
}

/* The file is written anew, so it must hold nothing else that would be lost. */
static void add_saved_hosts(struct buf *text, struct sources sources, const char *path,
                            const char *except)
{
    AUTO_BUF struct buf old = {0};
    struct policy saved = {0};

    read_policy_if_there(path, &old);
    die_of(load_policy(&saved, sources, path, &old));
    FOR_EACH(setting, &saved.list) {
        if (setting->key != KEY_NET)
            die("%s: --save keeps only hosts there; move this to another policy file",
                setting->title);
        if (strcmp(setting->value, except) != 0)
            buf_format(text, "  - \"%s\"\n", setting->value);
    }
    policy_free(&saved);
}

static void save(struct sources sources, const char *host)
{
    AUTO_FREE char *path = saved_policy_of(sources.places, sources.workspace);
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int directory =
        make_directories(parent) ?: or_errno(open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    int error = directory < 0 ? directory : or_errno(flock(directory, LOCK_EX));
    AUTO_BUF struct buf text = {0};

    buf_add_str(&text, "# Written by 'enclos allow --save' for ");
    escape_for_terminal(&text, span_str(sources.workspace));
    buf_add_str(&text, "\nnet:\n");
    add_saved_hosts(&text, sources, path, host);
    buf_format(&text, "  - \"%s\"\n", host);
    error = error
                ?: publish_file(directory, path_name(path), buf_span(&text),
                                PUBLISH_REPLACE | PUBLISH_SYNC);
    if (error)
        die("cannot write %s: %s", path, strerror(-error));
    print_line(stdout, "Later runs in %s can reach %s; to undo that, edit %s", sources.workspace,
               host, path);
}

int command_allow(int argc, char **argv)
{
    static struct places places;
    static live_runs runs;
    struct host_pattern pattern;
    const char *id = NULL;
    bool saves = false;

    for (int flag; (flag = next_flag(argc, argv, &allow_syntax)) >= 0;) {
        saves |= flag == FLAG_SAVE;
        id = flag == FLAG_RUN ? optarg : id;
    }
    if (argc - optind != 1)
        die("name one host, as in 'enclos allow example.org'");
    if (!pattern_parse(span_str(argv[optind]), &pattern))
        die("%s: %s", argv[optind], pattern_advice(span_str(argv[optind])));
    struct endpoint_text host = pattern_text(&pattern);

    if (is_inside_run())
        die("no run can allow a host; ask your user to run 'enclos allow %s' in another terminal",
            host.text);
    places_find(&places);
    runs = live_runs_find(&places);
    const struct live_run *run = id ? run_named(&runs, id) : NULL;
    AUTO_FREE char *workspace = run ? xstrdup(run->identity.workspace) : find_workspace(&places);

    run = run ?: only_run_in(&runs, workspace);
    if (!run && !saves)
        die("no run is live in %s; name one with --run, from 'enclos status', or add --save for "
            "later runs",
            workspace);
    if (run)
        allow(run, host.text);
    if (saves)
        save((struct sources){&places, workspace}, host.text);
    flush_stdout_or_die();
    return 0;
}

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/path.h"
#include "launcher/commands/commands.h"
#include "launcher/pin/store.h"
#include "launcher/policy/tools.h"
#include "launcher/state/places.h"
#include "launcher/state/workspace.h"
#include "launcher/status.h"

#define EXIT_DIFFERS 1

static void print_root(const struct pin_job *job, const struct manifest *manifest)
{
    print_line(stdout, "sha256:%s  %s", digest_hex(&manifest->root).text, job->directory);
}

static int pin(const struct pin_job *job)
{
    struct manifest manifest;

    if (pin_update(job, &manifest))
        return EXIT_LAUNCHER_FAILED;
    print_root(job, &manifest);
    manifest_unmap(&manifest);
    return 0;
}

static size_t print_differences(const struct pin_job *job, const struct manifest *manifest,
                                const struct listing *listing)
{
    pin_differences differences = pin_compare(manifest, listing);

    FOR_EACH(one, &differences)
        print_line(stdout, "%-8s %s/%.*s", one->how, job->directory, (int)one->path.len,
                   (const char *)one->path.data);
    free(differences.at);
    return differences.len;
}

static int check(const struct pin_job *job)
{
    struct manifest manifest;
    struct listing listing;
    int error = pin_load_intact(job, &manifest), status = 0;

    if (error == -ENOENT || error == -EBADMSG) {
        print_line(stdout, "%-8s %s", error == -ENOENT ? "unpinned" : "damaged", job->directory);
        return EXIT_DIFFERS;
    }
    if (error)
        die("cannot read the pin of %s in %s: %s", job->directory, job->store, strerror(-error));
    if (pin_survey(job, &manifest, &listing))
        status = EXIT_LAUNCHER_FAILED;
    else if (print_differences(job, &manifest, &listing))
        status = EXIT_DIFFERS;
    else
        print_root(job, &manifest);
    listing_free(&listing);
    manifest_unmap(&manifest);
    return status;
}

static char *canonical_directory(const char *name, const struct places *places)
{
    AUTO_FREE char *expanded = expand_home(name, places->home);
    char *directory = realpath(expanded, NULL);
    struct stat st;

    if (!directory || stat(directory, &st) < 0)
        die("cannot pin %s: %m", name);
    if (!S_ISDIR(st.st_mode))
        die("cannot pin %s: it is not a directory; pin the directory that holds it", name);
    if (path_within(span_str(places->home), directory))
        die("cannot pin %s: it holds your whole home directory; name a narrower path", name);
    return directory;
}

static bool wants_check(int argc, char **argv)
{
    bool only_check = false;

    while (next_flag(argc, argv, &pin_syntax) != -1)
        only_check = true;
    return only_check;
}

/* Skips pins with a fixed root: rehashed after a change, they would mismatch at every launch. */
static void add_pins_of_policy(strings *directories, struct sources sources, bool only_check,
                               const char *agent)
{
    struct policy policy = {0};
    static tool_list tools;

    policy_gather(&policy, sources, &(struct policy_options){.command = agent});
    tools.len = 0;
    tools_find(&tools, &policy, sources, NULL);
    FOR_EACH(setting, &policy.list) {
        if (setting->key == KEY_AGENTS && !agent)
            add_pins_of_policy(directories, sources, only_check, setting->value);
        if (setting->key != KEY_PIN || (setting->root && !only_check))
            continue;
        AUTO_FREE char *directory = canonical_directory(setting->value, sources.places);

        /* A project names agents that this user may never run. */
        if (!agent || pin_exists(sources.places->pins, directory))
            VEC_PUSH(directories, xstrdup(directory));
    }
    policy_free(&policy);
    strings_sort(directories);
}

int command_pin(int argc, char **argv)
{
    bool only_check = wants_check(argc, argv);
    AUTO_STRINGS strings directories = {0};
    struct places places;
    int worst = 0;

    places_find(&places);
    for (int i = optind; i < argc; i++)
        VEC_PUSH(&directories, canonical_directory(argv[i], &places));
    AUTO_FREE char *workspace = optind == argc ? find_workspace(&places) : NULL;

    if (workspace)
        add_pins_of_policy(&directories, (struct sources){&places, workspace}, only_check, NULL);
    if (!only_check)
        place_create(&places.pins);
    FOR_EACH(directory, &directories) {
        if (directory != directories.at && strcmp(directory[-1], *directory) == 0)
            continue;
        struct pin_job job = {places.pins, *directory, PIN_EVERYTHING, true};
        int status = only_check ? check(&job) : pin(&job);

        worst = status > worst ? status : worst;
        flush_stdout_or_die();
    }
    return worst;
}

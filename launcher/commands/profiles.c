#include "launcher/profiles/profiles.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/text.h"
#include "launcher/commands/commands.h"
#include "launcher/policy/sources.h"

#define MAX_SUMMARY_SHOWN ((size_t)200)

static struct setting profile_entry(const char *name)
{
    return (struct setting){KEY_PROFILES, .value = name, .title = "profiles"};
}

/* A profile says what it is for in a comment on its first line. */
static void print_summary(const struct places *places, const char *name)
{
    struct setting entry = profile_entry(name);
    AUTO_BUF struct buf raw = {0}, text = {0}, line = {0};
    AUTO_FREE char *source = read_profile(places, &entry, &raw);
    struct span rest = text_normalise(buf_span(&raw), &text) ? buf_span(&text) : SPAN_LITERAL("");
    struct span first;

    buf_format(&line, "%-9s ", name);
    if (source[0] == '/')
        buf_add_str(&line,
                    builtin_profile(name) ? "(yours, in place of the built-in) " : "(yours) ");
    if (span_skip(&rest, SPAN_LITERAL("#")) && span_take_until(&rest, '\n', &first))
        buf_add(&line, span_trim(first));
    shorten_line(&line, MAX_SUMMARY_SHOWN);
    flush_line(stdout, &line);
}

static void print_all(const struct places *places)
{
    AUTO_STRINGS strings names = {0};

    list_profiles(places, &names);
    FOR_EACH(name, &names)
        print_summary(places, *name);
}

static void print_one(const struct places *places, const char *name)
{
    struct setting entry = profile_entry(name);
    AUTO_FREE char *problem = keys[KEY_PROFILES].check(name);
    AUTO_BUF struct buf text = {0};

    if (problem)
        die("%s", problem);
    AUTO_FREE char *source = read_profile(places, &entry, &text);

    /* In 'enclos profiles NAME >profiles/NAME.yml', the shell has already created an empty file. */
    if (!text.len && builtin_profile(name)) {
        note("%s is empty; this is the built-in profile", source);
        buf_add_str(&text, builtin_profile(name));
    }
    fwrite(buf_str(&text), 1, text.len, stdout);
}

int command_profiles(int argc, char **argv)
{
    static struct places places;

    expect_no_options(argc, argv, &profiles_syntax);
    if (argc - optind > 1)
        die("'enclos profiles' prints one profile; 'enclos policy' shows what several add up to");
    places_find(&places);
    if (optind < argc)
        print_one(&places, argv[optind]);
    else
        print_all(&places);
    flush_stdout_or_die();
    return 0;
}

#include "common/flags.h"

#include <string.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/spelling.h"

static const char *dashes_for(const char *name)
{
    return name[1] ? "--" : "-";
}

/* The flag that a word spells exactly, up to any "=". */
static const struct option *flag_spelled(const char *word, const struct option *flags)
{
    for (; flags->name; flags++) {
        AUTO_FREE char *spelling = xformat("%s%s", dashes_for(flags->name), flags->name);

        if (strcspn(word, "=") == strlen(spelling) && !strncmp(word, spelling, strlen(spelling)))
            return flags;
    }
    return NULL;
}

static noreturn void refuse_unknown(const char *word, const struct option *flags,
                                    const char *command)
{
    /* The message leaves out the value, which may be a secret. */
    AUTO_FREE char *option = xmemdup(word, strcspn(word, "="));
    struct guess guess = {.typed = option + strspn(option, "-")};

    for (const struct option *flag = flags; flag->name; flag++)
        guess_offer_name(&guess, flag->name);
    for (const struct option *flag = flags; flag->name && !guess.meant; flag++)
        if (!flag->name[1] && flag->name[0] == guess.typed[0])
            guess.meant = flag->name;
    if (guess.meant)
        die("unknown option %s; did you mean %s%s?", option, dashes_for(guess.meant), guess.meant);
    die("unknown option %s; see '%s --help'", option, command);
}

/* In "--log -- make" and "--log --quiet", getopt would take the next word for the value. */
static bool is_value(const char *word, const struct option *flags)
{
    return word && strcmp(word, "--") != 0 && !flag_spelled(word, flags);
}

static void check_option(char **words, const struct option *flags, const char *command)
{
    const struct option *flag = flag_spelled(words[0], flags);
    bool has_value = strchr(words[0], '=');

    if (!flag)
        refuse_unknown(words[0], flags, command);
    if (flag->has_arg == no_argument && has_value)
        die("--%s takes no value; see '%s --help'", flag->name, command);
    if (flag->has_arg == required_argument && !has_value && !is_value(words[1], flags))
        die("%s needs a value; see '%s --help'", words[0], command);
}

static bool is_operand(const char *word)
{
    return word[0] != '-' || !word[1];
}

int next_flag(int argc, char **argv, const struct syntax *syntax)
{
    int at = optind;

    while (!syntax->options_first && at < argc && is_operand(argv[at]))
        at++;
    if (at < argc && !is_operand(argv[at]) && strcmp(argv[at], "--") != 0 &&
        strcmp(argv[at], "-h") != 0)
        check_option(argv + at, syntax->flags, syntax->command);
    /* Only exact spellings get this far. This variant also reads "-o" as the flag named "o". */
    int flag =
        getopt_long_only(argc, argv, syntax->options_first ? "+h" : "h", syntax->flags, NULL);

    if (flag == 'h')
        print_and_exit(syntax->help);
    return flag;
}

#include "launcher/commands/command_typos.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/spelling.h"
#include "launcher/policy/environment.h"
#include "launcher/profiles/profiles.h"

#define UNKNOWN "unknown command '%s'; "

void refuse_misplaced_option(const struct command *commands, char **words)
{
    AUTO_FREE char *option = xmemdup(words[0], strcspn(words[0], "="));
    struct guess guess = {.typed = option + strspn(option, "-")};
    const struct command *command = NULL;

    guess_offer_name(&guess, "help");
    guess_offer_name(&guess, "version");
    guess_offer(&guess, "v", "version");
    if (guess.meant)
        die("unknown option %s; did you mean --%s?", option, guess.meant);
    if (command_named(commands, guess.typed) && !words[1])
        die("unknown option %s; did you mean 'enclos %s'?", option, guess.typed);
    for (; *words && !command && strcmp(*words, "--") != 0; words++)
        command = command_named(commands, *words);
    die("the command comes first: enclos %s %s ...", command ? command->name : "run", option);
}

/* Tried before guessing at typos: "pip" and "bun" are programs, not misspelled "pin" and "run". */
static void refuse_program(char **words)
{
    AUTO_FREE char *program = find_program(&(strings){0}, *words);
    const char *more = words[1] ? " ..." : "";

    if (builtin_profile(*words))
        die(UNKNOWN "to use that profile: enclos run --profile %s -- %s%s", *words, *words,
            program ? *words : "COMMAND", more);
    if (program)
        die(UNKNOWN "to confine it: enclos run -- %s%s", *words, *words, more);
}

void refuse_command(const struct command *commands, char **words)
{
    static const struct synonym synonyms[] = {
        {"exec", "run"},          {"start", "run"},   {"list", "logs"},
        {"status", "logs"},       {"explain", "why"}, {"approve", "trust"},
        {"version", "--version"}, {"clean", "prune"}, {"gc", "prune"},
    };
    static const char *const for_verifier[] = {"verify", "audit", "auditverify", "check"};
    struct guess guess = {.typed = *words};

    FOR_EACH_IN_ARRAY(word, for_verifier)
        if (strcmp(*words, *word) == 0)
            die(UNKNOWN "to check a log: auditverify LOG ('enclos logs' lists them)", *words);
    if (strcmp(*words, "setup") == 0)
        die(UNKNOWN "did you mean 'enclos init'?", *words);
    refuse_program(words);
    for (const struct command *command = commands; command->name; command++)
        guess_offer_name(&guess, command->name);
    FOR_EACH_IN_ARRAY(synonym, synonyms)
        guess_offer(&guess, synonym->word, synonym->meant);
    if (guess.meant)
        die(UNKNOWN "did you mean '%s'?", *words, guess.meant);
    die(UNKNOWN "see 'enclos --help'", *words);
}

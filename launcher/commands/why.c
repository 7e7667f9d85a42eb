#include "launcher/commands/why.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/spelling.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/options.h"
#include "launcher/kernel/question.h"
#include "launcher/policy/environment.h"
#include "launcher/policy/rules_words.h"

#define EXIT_DENIED 1

static Enclog__Deny__Op find_op(const char *name)
{
    static const struct synonym synonyms[] = {
        {"open", "read"},    {"run", "exec"},    {"delete", "remove"},  {"unlink", "remove"},
        {"mkdir", "create"}, {"move", "rename"}, {"chmod", "metadata"}, {"net", "connect"},
        {"listen", "bind"},  {"kill", "signal"},
    };
    struct guess guess = {.typed = name};

    for (Enclog__Deny__Op op = ENCLOG__DENY__OP__READ; op <= ENCLOG__DENY__OP__SYSCALL; op++) {
        if (strcmp(name, op_name(op)) == 0)
            return op;
        guess_offer_name(&guess, op_name(op));
    }
    FOR_EACH_IN_ARRAY(synonym, synonyms)
        guess_offer(&guess, synonym->word, synonym->meant);
    if (guess.meant)
        die("unknown operation '%s'; did you mean '%s'?", name, guess.meant);
    die("unknown operation '%s'; choose from " WHY_OPERATIONS, name);
}

static char *program_for_new_run(const struct setup *setup, const char *name)
{
    AUTO_FREE char *home = private_home_of(&setup->places, setup->workspace);
    AUTO_STRINGS strings environment = {0};

    environment_add_defaults(&environment, &setup->policy, &setup->rules, &setup->tools);
    environment_add_policy_path(&environment, &setup->policy, &(struct run_facts){.home = home});
    return find_program(&environment, name);
}

static void ask(struct answer *answer, const struct rules *rules, Enclog__Deny__Op op,
                const char *target, const char *to)
{
    if (op == ENCLOG__DENY__OP__SYSCALL)
        ask_about_call(answer, rules, target);
    else if (op == ENCLOG__DENY__OP__SIGNAL)
        buf_add_str(&answer->because, reason_text(REASON_OUTSIDE_PROCESS));
    else if (op == ENCLOG__DENY__OP__CONNECT || op == ENCLOG__DENY__OP__BIND)
        ask_about_address(answer, rules, op, target);
    else
        ask_about_file(answer, rules, op, target, to);
}

static void ask_of_new_run(struct answer *answer, const struct policy_options *options,
                           Enclog__Deny__Op op, char **operands)
{
    static struct setup setup;

    setup_for_questions(&setup, options);
    AUTO_FREE char *program =
        op == ENCLOG__DENY__OP__EXEC ? program_for_new_run(&setup, operands[0]) : NULL;

    ask(answer, &setup.rules, op, program ?: operands[0], operands[1]);
}

static void ask_of_this_run(struct answer *answer, const struct policy_options *options,
                            Enclog__Deny__Op op, char **operands)
{
    if (options->flags.list.len || options->files.len)
        die("inside a run, 'enclos why' answers for that run; leave out the options");
    AUTO_FREE char *program =
        op == ENCLOG__DENY__OP__EXEC ? find_program(&(strings){0}, operands[0]) : NULL;

    ask(answer, rules_of_this_run(), op, program ?: operands[0], operands[1]);
}

int command_why(int argc, char **argv)
{
    static struct run_options options;
    static struct answer answer;

    parse_options(&options, argc, argv, &why_syntax);
    if (argc - optind < 2 || !*argv[optind + 1])
        die("name an operation and a target, as in 'enclos why read ~/.npmrc'");
    Enclog__Deny__Op op = find_op(argv[optind]);
    char **operands = argv + optind + 1;

    if (argc - optind > 2 + (op == ENCLOG__DENY__OP__RENAME || op == ENCLOG__DENY__OP__LINK))
        die("too many arguments; ask about one target at a time");
    (is_inside_run() ? ask_of_this_run : ask_of_new_run)(&answer, &options.policy, op, operands);
    print_line(stdout, "%s: %s %s", answer.allowed ? "allowed" : "denied", op_name(op),
               answer.subject.len ? buf_str(&answer.subject) : operands[0]);
    print_line(stdout, "  %s", buf_str(&answer.because));
    flush_stdout_or_die();
    return answer.allowed ? 0 : EXIT_DENIED;
}

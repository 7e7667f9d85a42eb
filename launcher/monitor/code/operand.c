#include "launcher/monitor/code/operand.h"

#include <ctype.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/path.h"

/* Lists of words have a space before and after each. Lists of letters are of short options. */
struct syntax {
    const char *names;
    const char *no_script;      /* the code is inline, or is looked for somewhere else */
    const char *value;          /* the rest of the word, or else the next word */
    const char *optional_value; /* only the rest of the word */
    const char *long_no_script, *long_value;
    const char *one_dash; /* long options that bash also takes like this */
    const char *suffix;
    bool is_shell; /* "+" starts options too, "-" ends them, and a value is always the next word */
};

static const struct syntax syntaxes[] = {
    {.names = " sh ash bash dash ksh mksh zsh ",
     .no_script = "cs",
     .value = "oO",
     .long_no_script = " --help --version ",
     .long_value = " --emulate --init-file --rcfile ",
     .one_dash = " -debugger -init-file -login -noediting -noprofile -norc -posix -rcfile"
                 " -restricted -verbose ",
     .is_shell = true},
    {.names = " python pypy ",
     .no_script = "cmhV",
     .value = "WX",
     .long_no_script = " --help --version ",
     .long_value = " --check-hash-based-pycs ",
     .suffix = "/__main__.py"},
    {.names = " node nodejs ",
     .no_script = "ephv",
     .value = "Cr",
     .long_no_script = " --eval --help --print --run --version ",
     .long_value =
         " --allow-fs-read --allow-fs-write --conditions --cpu-prof-dir"
         " --cpu-prof-interval --cpu-prof-name --diagnostic-dir --disable-proto"
         " --disable-warning --dns-result-order --env-file --env-file-if-exists"
         " --experimental-default-type --experimental-loader --heap-prof-dir"
         " --heap-prof-interval --heap-prof-name --heapsnapshot-signal --icu-data-dir"
         " --import --input-type --inspect-port --loader --localstorage-file"
         " --max-http-header-size --openssl-config --redirect-warnings --report-dir"
         " --report-directory --report-filename --report-signal --require"
         " --snapshot-blob --test-concurrency --test-name-pattern --test-reporter"
         " --test-reporter-destination --test-shard --test-skip-pattern --test-timeout"
         " --title --tls-cipher-list --tls-keylog --trace-event-categories"
         " --trace-event-file-pattern --unhandled-rejections --watch-path"
         " --build-snapshot-config --debug-port --experimental-policy --experimental-sea-config"
         " --heapsnapshot-near-heap-limit --inspect-publish-uid"
         " --network-family-autoselection-attempt-timeout --policy-integrity --secure-heap"
         " --secure-heap-min --trace-require-module --use-largepages --v8-pool-size ",
     .suffix = ".js"},
    {.names = " perl ",
     .no_script = "eEhSvV",
     .value = "I",
     .optional_value = "CDFimMx:=",
     .long_no_script = " --help --version "},
    {.names = " ruby ",
     .no_script = "CehSX",
     .value = "EIr",
     .optional_value = "FiKWx",
     .long_no_script = " --help --version ",
     .long_value = " --backtrace-limit --disable --enable --encoding --external-encoding"
                   " --internal-encoding "},
};

/* Node takes "_" for "-" in an option's name. */
static bool is_listed(const char *list, const char *word, size_t len)
{
    for (const char *at = list; at && at[1]; at = strchr(at + 1, ' ')) {
        size_t same = 0;

        while (same < len && at[1 + same] != ' ' &&
               at[1 + same] == (word[same] == '_' ? '-' : word[same]))
            same++;
        if (same == len && at[1 + len] == ' ')
            return true;
    }
    return false;
}

/* A version may follow the name, as in python3.11. */
static const struct syntax *syntax_of(const char *program)
{
    const char *name = path_name(program);
    size_t len = 0;

    while (name[len] && !isdigit((unsigned char)name[len]))
        len++;
    FOR_EACH_IN_ARRAY(syntax, syntaxes)
        if (is_listed(syntax->names, name, len))
            return syntax;
    return NULL;
}

/* These three return how many of the next words belong to the option, or NO_SCRIPT. */
#define NO_SCRIPT (-1)

static int words_after_long(const struct syntax *syntax, const char *word)
{
    if (is_listed(syntax->long_no_script, word, strcspn(word, "=")))
        return NO_SCRIPT;
    return is_listed(syntax->long_value, word, strlen(word));
}

static int words_after_short(const struct syntax *syntax, const char *letters)
{
    int words = 0;

    for (const char *letter = letters; *letter; letter++) {
        if (strchr(syntax->no_script, *letter))
            return NO_SCRIPT;
        if (syntax->optional_value && strchr(syntax->optional_value, *letter))
            break;
        if (strchr(syntax->value, *letter) && !syntax->is_shell)
            return !letter[1];
        words += strchr(syntax->value, *letter) != NULL;
    }
    return words;
}

static int words_after(const struct syntax *syntax, const char *word)
{
    if (is_listed(syntax->one_dash, word, strlen(word))) {
        AUTO_FREE char *usual = xformat("-%s", word);

        return words_after_long(syntax, usual);
    }
    return word[1] == '-' ? words_after_long(syntax, word) : words_after_short(syntax, word + 1);
}

static const char *take_word(struct span *argv)
{
    struct span word;

    return span_take_until(argv, '\0', &word) ? (const char *)word.data : NULL;
}

static const char *first_operand(const struct syntax *syntax, struct span argv)
{
    for (const char *word; (word = take_word(&argv));) {
        if (strcmp(word, "--") == 0 || (syntax->is_shell && strcmp(word, "-") == 0))
            return take_word(&argv);
        if (word[0] != '-' && !(syntax->is_shell && word[0] == '+'))
            return word;
        int skipped = words_after(syntax, word);

        if (skipped == NO_SCRIPT || !word[1])
            break;
        while (skipped--)
            take_word(&argv);
    }
    return NULL;
}

struct script_operand script_operand(const char *program, struct span argv)
{
    const struct syntax *syntax = syntax_of(program);

    if (!syntax || !take_word(&argv))
        return (struct script_operand){0};
    return (struct script_operand){first_operand(syntax, argv), syntax->suffix};
}

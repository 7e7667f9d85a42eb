#include "common/flags.h"

#include <string.h>

#include "common/diag.h"

int next_flag(int argc, char **argv, enum flag_order order, const struct option *flags,
              const char *command)
{
    int index = -1;
    int flag = getopt_long(argc, argv, order == FLAGS_FIRST ? "+:h" : ":h", flags, &index);
    const char *word = argv[optind - 1];

    if (flag == ':')
        die("%s needs a value; see '%s --help'", word, command);
    if (flag == '?' && optopt && strncmp(word, "--", 2) != 0)
        die("unknown option -%c; see '%s --help'", optopt, command);
    if (flag == '?')
        die("unknown option %s; see '%s --help'", word, command);
    if (index < 0)
        return flag;
    if (optarg == word)
        word = argv[optind - 2];
    if (strcspn(word + 2, "=") != strlen(flags[index].name))
        die("unknown option %s; did you mean --%s?", word, flags[index].name);
    return flag;
}

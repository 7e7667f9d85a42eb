#include "audit/summary/words.h"

#include <ctype.h>

#include "common/clock.h"

const struct guarantee guarantees[GUARANTEE_COUNT] = {
    {"hashed_code", "all code was hashed", "that every program and library was hashed",
     ENCLOG__GUARANTEE__HASHED_CODE, true},
    {"isolation", "pins, key and log were protected",
     "that the run could not write in pins, or reach the key or log", ENCLOG__GUARANTEE__ISOLATION,
     false},
    {"all_execs", "every exec is logged", "that every program started is in the log",
     ENCLOG__GUARANTEE__ALL_EXECS, true},
    {"all_denials", "every refusal is logged", "that every refusal is in the log",
     ENCLOG__GUARANTEE__ALL_DENIALS, false},
    {"listed_hosts", "only listed hosts were reached, all logged",
     "that only listed hosts were reached, and each connection is in the log",
     ENCLOG__GUARANTEE__LISTED_HOSTS, false},
};

const char *op_name(Enclog__Deny__Op op)
{
    static const char *const names[] = {
        [ENCLOG__DENY__OP__READ] = "read",         [ENCLOG__DENY__OP__WRITE] = "write",
        [ENCLOG__DENY__OP__CREATE] = "create",     [ENCLOG__DENY__OP__REMOVE] = "remove",
        [ENCLOG__DENY__OP__RENAME] = "rename",     [ENCLOG__DENY__OP__LINK] = "link",
        [ENCLOG__DENY__OP__METADATA] = "metadata", [ENCLOG__DENY__OP__EXEC] = "exec",
        [ENCLOG__DENY__OP__LOAD] = "load",         [ENCLOG__DENY__OP__CONNECT] = "connect",
        [ENCLOG__DENY__OP__BIND] = "bind",         [ENCLOG__DENY__OP__SIGNAL] = "signal",
        [ENCLOG__DENY__OP__SYSCALL] = "syscall",
    };

    return names[op];
}

const char *access_name(Enclog__Access access)
{
    static const char *const names[] = {
        [ENCLOG__ACCESS__PIN] = "pin",         [ENCLOG__ACCESS__READ] = "read",
        [ENCLOG__ACCESS__WRITE] = "write",     [ENCLOG__ACCESS__STREAM] = "stream",
        [ENCLOG__ACCESS__PROTECT] = "protect", [ENCLOG__ACCESS__NET] = "net",
        [ENCLOG__ACCESS__SOCKET] = "socket",   [ENCLOG__ACCESS__OWN] = "own",
        [ENCLOG__ACCESS__HIDE] = "hide",       [ENCLOG__ACCESS__REQUEST] = "request",
    };

    return names[access];
}

bool is_grant_access(Enclog__Access access)
{
    return access != ENCLOG__ACCESS__PROTECT && access != ENCLOG__ACCESS__HIDE &&
           access != ENCLOG__ACCESS__REQUEST;
}

const char *how_name(Enclog__Protected__How how)
{
    static const char *const names[] = {
        [ENCLOG__PROTECTED__HOW__ADDED] = "added",
        [ENCLOG__PROTECTED__HOW__CHANGED] = "changed",
        [ENCLOG__PROTECTED__HOW__REMOVED] = "removed",
        [ENCLOG__PROTECTED__HOW__HIDDEN] = "hidden",
    };

    return names[how];
}

void add_file_path(struct buf *out, const struct log_file *file)
{
    if (file->pin) {
        buf_add(out, file->pin->path);
        buf_add_byte(out, '/');
    }
    buf_add(out, file->path);
}

static bool needs_quotes(struct span word)
{
    for (size_t i = 0; i < word.len; i++)
        if (!isalnum(word.data[i]) && !span_has(SPAN_LITERAL("%+,-./:=@_"), word.data[i]))
            return true;
    return word.len == 0;
}

static void add_quoted(struct buf *out, struct span word)
{
    buf_add_byte(out, '\'');
    for (size_t i = 0; i < word.len; i++) {
        if (word.data[i] == '\'')
            buf_add_str(out, "'\"'\"'");
        else
            buf_add_byte(out, word.data[i]);
    }
    buf_add_byte(out, '\'');
}

void add_command_line(struct buf *out, struct span argv)
{
    for (struct span word; span_take_until(&argv, '\0', &word);) {
        if (needs_quotes(word))
            add_quoted(out, word);
        else
            buf_add(out, word);
        if (argv.len)
            buf_add_byte(out, ' ');
    }
}

void add_exit(struct buf *out, const Enclog__Exit *exit)
{
    if (exit->how_case == ENCLOG__EXIT__HOW_SIGNAL)
        buf_format(out, "signal %u", exit->signal);
    else
        buf_format(out, "exit %u", exit->status);
}

void add_ending(struct buf *out, const Enclog__Seal *seal)
{
    buf_format(out, "%.1f s, ", (double)seal->time / MICROS_PER_SECOND);
    add_exit(out, seal->command);
}

void add_rule_text(struct buf *out, const Enclog__Rule *rule)
{
    buf_format(out, "%s ", access_name(rule->access));
    buf_add(out, field_span(rule->path));
}

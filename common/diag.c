#include "common/diag.h"

#include <stdlib.h>

#include "common/colour.h"
#include "common/escape.h"

#define WARNING "warning"

static const char *program_name = "error";
static int die_status = EXIT_FAILURE;
static void (*failure_handler)(const char *message);

void diag_init(const char *program, int failure_status)
{
    program_name = program;
    die_status = failure_status;
}

void diag_on_failure(void (*handler)(const char *message))
{
    failure_handler = handler;
}

static void print_warning(const char *rest)
{
    flockfile(stderr);
    fprintf(stderr, "%s: ", program_name);
    put_coloured(stderr, COLOUR_DOUBTFUL, WARNING);
    print_line(stderr, "%s", rest);
    funlockfile(stderr);
}

void note(const char *format, ...)
{
    AUTO_BUF struct buf message = {0};
    va_list args;

    va_start(args, format);
    buf_vformat(&message, format, args);
    va_end(args);
    /* It is the format that counts, so foreign text cannot pass for a warning. */
    if (span_starts(span_str(format), SPAN_LITERAL(WARNING ":")))
        print_warning(buf_str(&message) + strlen(WARNING));
    else
        print_line(stderr, "%s: %s", program_name, buf_str(&message));
}

void die(const char *format, ...)
{
    void (*handler)(const char *message) = failure_handler;
    struct buf message = {0};
    va_list args;

    va_start(args, format);
    buf_vformat(&message, format, args);
    va_end(args);
    note("%s", buf_str(&message));
    failure_handler = NULL;
    if (handler)
        handler(buf_str(&message));
    buf_free(&message);
    exit(die_status);
}

void die_out_of_memory(void)
{
    fprintf(stderr, "%s: out of memory\n", program_name);
    exit(die_status);
}

void flush_stdout_or_die(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write to standard output: %m");
}

void print_and_exit(const char *text)
{
    fputs(text, stdout);
    flush_stdout_or_die();
    exit(EXIT_SUCCESS);
}

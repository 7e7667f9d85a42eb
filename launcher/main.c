/* enclos: prepares the process, and runs the subcommand. */
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/diag.h"
#include "launcher/commands/command_typos.h"
#include "launcher/net/proxy.h"
#include "launcher/status.h"

#define COMMAND_ROW(name) {#name, command_##name},

static const struct command commands[] = {EACH_COMMAND(COMMAND_ROW){0}};

int command_help(int argc, char **argv)
{
    static char flag[] = "--help";

    if (argc < 2 || argv[1][0] == '-')
        print_and_exit(help_syntax.help);
    const struct command *command = command_named(commands, argv[1]);

    if (!command)
        refuse_command(commands, argv + 1);
    return command->run(2, (char *[]){argv[1], flag, NULL});
}

static int dispatch(int argc, char **argv)
{
    const struct command *command = command_named(commands, argv[0]);

    if (command)
        return command->run(argc, argv);
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0)
        return command_help(argc, argv);
    if (strcmp(argv[0], "--version") == 0)
        print_and_exit("enclos " ENCLOS_VERSION "\n");
    if (argv[0][0] == '-')
        refuse_misplaced_option(commands, argv);
    refuse_command(commands, argv);
}

/*
 * If descriptor 0, 1 or 2 is closed, the next file opened, such as the log, would get that number
 * and receive output. An O_PATH placeholder cannot be read or written, and closes on exec, so the
 * command still finds the descriptor closed.
 */
static void occupy_standard_descriptors(void)
{
    int fd;

    do {
        fd = open("/", O_PATH | O_CLOEXEC);
    } while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd < 0)
        die("cannot open a file: %m");
    close(fd);
}

/* The monitor makes system calls on the run's behalf, so it must have no more privilege. */
static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    if (syscall(SYS_capset, &header, none) < 0)
        die("cannot drop capabilities: %m");
}

static void do_nothing(int signal)
{
    (void)signal;
}

/* A write past 'ulimit -f' should fail, not kill. Unlike SIG_IGN, a handler ends at exec. */
static void survive_size_limit(void)
{
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
    diag_init("enclos", EXIT_LAUNCHER_FAILED);
    occupy_standard_descriptors();
    drop_capabilities();
    survive_size_limit();
    if (sodium_init() < 0)
        die("cannot start libsodium");
    if (argc && strcmp(argv[0], PROXY_NAME) == 0)
        proxy_main(argv + 1);
    if (argc < 2) {
        fputs(help_syntax.help, stderr);
        return EXIT_LAUNCHER_FAILED;
    }
    return dispatch(argc - 1, argv + 1);
}

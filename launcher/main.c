/* enclos: readies the process, and finds the command. */
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/diag.h"
#include "launcher/commands/slips.h"
#include "launcher/net/proxy.h"
#include "launcher/status.h"

static const char usage[] =
    "Usage: enclos run [OPTIONS] -- COMMAND [ARG...]   confine COMMAND and write its log\n"
    "       enclos profiles [NAME]                     list the ready policies, or print one\n"
    "       enclos policy [OPTIONS]                    print the effective policy\n"
    "       enclos why [OPTIONS] OP TARGET [TO]        ask whether a run could do something\n"
    "       enclos suggest [LOG]                       propose policy lines for a run's denials\n"
    "       enclos trust                               approve the workspace's policy file\n"
    "       enclos pin [--check] [DIR...]              hash directories of programs\n"
    "       enclos doctor [--format text|json]         try each confinement on this host\n"
    "       enclos key [--key FILE]                    print your signing identity\n"
    "       enclos logs                                list this workspace's runs\n"
    "       enclos prune [OPTIONS]                     remove old logs and private homes\n"
    "       enclos attach [LOG...]                     commit this branch's logs for review\n"
    "       enclos redact LOG SEQ... -o OUT            withhold the text of some records\n"
    "       enclos help [COMMAND]                      print this, or a command's own help\n"
    "       enclos --version\n"
    "\n"
    "Check a log with auditverify. The manual is in enclos(1) and enclos-policy(5).\n"
    "\n"
    "Examples:\n"
    "  enclos run --profile claude -- claude\n"
    "  enclos run --profile rust -- cargo test\n"
    "  enclos why read ~/.npmrc\n"
    "  enclos suggest   # after a run that was refused something\n";

static int command_help(int argc, char **argv);

static const struct command commands[] = {
    {"run", command_run},           {"pin", command_pin},         {"key", command_key},
    {"policy", command_policy},     {"trust", command_trust},     {"why", command_why},
    {"logs", command_logs},         {"attach", command_attach},   {"redact", command_redact},
    {"profiles", command_profiles}, {"suggest", command_suggest}, {"doctor", command_doctor},
    {"prune", command_prune},       {"help", command_help},       {0},
};

static int command_help(int argc, char **argv)
{
    static char flag[] = "--help";

    if (argc < 2 || argv[1][0] == '-')
        print_and_exit(usage);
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
 * The log must not become somebody's standard output. A stand-in that cannot be read or written,
 * and that closes on exec, leaves the descriptor closed for the command.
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

/* The monitor makes calls for the run, so it must be no mightier than the run. */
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
        fputs(usage, stderr);
        return EXIT_LAUNCHER_FAILED;
    }
    return dispatch(argc - 1, argv + 1);
}

#include <fcntl.h>
#include <linux/capability.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/diag.h"
#include "common/span.h"
#include "launcher/commands/commands.h"
#include "launcher/net/proxy.h"
#include "launcher/status.h"

static const char usage[] =
    "Usage: enclos run [OPTIONS] -- COMMAND [ARG...]   confine COMMAND and write its log\n"
    "       enclos pin [--check] [DIR...]              hash directories of programs\n"
    "       enclos key                                 print your signing identity\n"
    "       enclos policy [OPTIONS]                    print the effective policy\n"
    "       enclos trust                               approve the workspace's policy file\n"
    "       enclos why [OPTIONS] OP TARGET             ask whether a run could do something\n"
    "       enclos logs                                list this workspace's runs\n"
    "       enclos attach [LOG...]                     commit this branch's logs for review\n"
    "       enclos redact LOG SEQ... -o OUT            withhold the text of some records\n"
    "\n"
    "Each command has its own --help. Check a log with auditverify.\n";

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", command_run},           {"pin", command_pin},         {"key", command_key},
    {"policy", command_policy},     {"trust", command_trust},     {"why", command_why},
    {"logs", command_logs},         {"attach", command_attach},   {"redact", command_redact},
    {"profiles", command_profiles}, {"suggest", command_suggest}, {"doctor", command_doctor},
};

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

int main(int argc, char **argv)
{
    diag_init("enclos", EXIT_LAUNCHER_FAILED);
    occupy_standard_descriptors();
    drop_capabilities();
    if (sodium_init() < 0)
        die("cannot start libsodium");
    if (argc && strcmp(argv[0], PROXY_NAME) == 0)
        proxy_main(argv + 1);
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_LAUNCHER_FAILED;
    }
    struct span word = span_str(argv[1]);

    FOR_EACH_IN_ARRAY(command, commands)
        if (span_is(word, command->name))
            return command->run(argc - 1, argv + 1);
    if (span_is(word, "--help") || span_is(word, "-h") || span_is(word, "help"))
        print_and_exit(usage);
    if (span_is(word, "--version"))
        print_and_exit("enclos " ENCLOS_VERSION "\n");
    die("unknown command '%s'; see 'enclos --help'", argv[1]);
}

#include "launcher/commands/usage.h"

#include "launcher/commands/options.h"

const char run_usage[] =
    "Usage: enclos run [OPTIONS] -- COMMAND [ARG...]\n"
    "\n"
    "Runs COMMAND under Landlock and writes a signed log. It can execute what is in /usr, read\n"
    "/etc, /proc and /sys, and write the workspace, a private HOME and TMPDIR. "
    "It reaches no host.\n"
    "\n" POLICY_OPTIONS_USAGE "  --log FILE          also put the finished log here\n"
    "  --quiet             no progress or summary\n"
    "\n"
    "Exits with COMMAND's status; 125 if Enclos fails, 126 if COMMAND is not permitted, 127 if it\n"
    "is not found.\n"
    "\n"
    "Examples:\n"
    "  enclos run --profile claude -- claude\n"
    "  enclos run --build --log ../run.enclog -- make test\n"
    "  enclos run --net example.org --read ~/notes -- sh\n"
    "  enclos run --without workspace --read . -- grep -r TODO   # a read-only workspace\n";

const char why_usage[] =
    "Usage: enclos why [OPTIONS] OP TARGET [TO]\n"
    "\n"
    "Says whether a run with these options could do this, and by which rule, "
    "or what would let it.\n"
    "Exits 0 if it is allowed, and 1 if it is denied. TO is for rename and link. OP is one of:\n"
    "  " WHY_OPERATIONS "\n"
    "\n" POLICY_OPTIONS_USAGE "\n"
    "Examples:\n"
    "  enclos why read ~/.npmrc\n"
    "  enclos why write .git/hooks/pre-commit\n"
    "  enclos why --net '*.example.org' connect api.example.org:443\n";

const char doctor_usage[] =
    "Usage: enclos doctor [--format text|json]\n"
    "\n"
    "Checks this host, then tries each way out of a run: unconfined, under Landlock alone, and in\n"
    "a real run. Prints what held, by which layer, and whether it was logged. It works on\n"
    "fixtures of its own, and leaves your key, logs, pins and policy alone.\n"
    "\n"
    "  --format text|json  a table (the default), or one JSON object\n"
    "\n"
    "Exits 0 if all that was tried held and was logged, 1 if not or if this host has a problem,\n"
    "and 125 if doctor itself fails.\n"
    "\n"
    "Examples:\n"
    "  enclos doctor\n"
    "  enclos doctor --format json >doctor.json\n";

#include "launcher/run/header.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "audit/format.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/identity.h"
#include "launcher/monitor/catalog.h"

/* Not ALL_DENIALS: docs/threat-model.md lists what Landlock refuses unnoticed by the monitor. */
static Enclog__Guarantee held[] = {
    ENCLOG__GUARANTEE__HASHED_CODE,
    ENCLOG__GUARANTEE__ISOLATION,
    ENCLOG__GUARANTEE__ALL_EXECS,
    ENCLOG__GUARANTEE__LISTED_HOSTS,
};

static void add_rules(Enclog__Header *header, const struct rules *rules, struct arena *memory)
{
    header->rules = arena_alloc(memory, rules->list.len * sizeof(Enclog__Rule *));
    FOR_EACH(rule, &rules->list) {
        Enclog__Rule message = ENCLOG__RULE__INIT;

        message.access = rule->access;
        message.path = str_field(rule->path);
        message.origin = str_field(rule->origin);
        header->rules[header->n_rules++] = arena_copy(memory, &message, sizeof(message));
    }
}

static void add_pins(Enclog__Header *header, const struct pins *pins, struct arena *memory)
{
    header->pins = arena_alloc(memory, pins->list.len * sizeof(Enclog__Pin *));
    FOR_EACH(pin, &pins->list) {
        Enclog__Pin message = pin_message(pin->directory, &pin->manifest.root, pin->manifest.count);

        header->pins[header->n_pins++] = arena_copy(memory, &message, sizeof(message));
    }
}

static void add_variable_names(Enclog__Header *header, const strings *environment,
                               struct arena *memory)
{
    header->variables = arena_alloc(memory, environment->len * sizeof(*header->variables));
    FOR_EACH(entry, environment)
        header->variables[header->n_variables++] =
            span_field(span_at(*entry, strcspn(*entry, "=")));
}

static Enclog__Header describe_run(const struct plan *plan, struct arena *memory)
{
    Enclog__Header header = ENCLOG__HEADER__INIT;
    struct utsname host = {0};

    uname(&host);
    header.run_id = str_field(plan->id);
    header.tool_version = str_field(ENCLOS_VERSION);
    header.kernel = str_field(arena_copy(memory, host.release, strlen(host.release)));
    header.landlock_abi = (uint32_t)plan->kernel.abi;
    header.landlock_errata = plan->kernel.errata;
    header.guarantees = held;
    header.n_guarantees = COUNT(held);
    header.uid = geteuid();
    header.workspace = str_field(plan->workspace);
    header.home = str_field(plan->places.home);
    header.has_build = header.build = plan->rules.build;
    header.has_debug = header.debug = plan->rules.debug;
    add_rules(&header, &plan->rules, memory);
    add_pins(&header, &plan->pins, memory);
    add_variable_names(&header, &plan->environment, memory);
    return header;
}

struct log_writer *begin_log(const struct plan *plan)
{
    struct arena memory = {0};
    Enclog__Header header = describe_run(plan, &memory);
    struct log_writer *writer = NULL;
    struct identity identity;

    identity_load(&identity, plan->places.config, plan->git.email);
    header.principal = span_field(buf_span(&identity.principal));
    int fd =
        or_errno(open(plan->log_path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
    int error =
        fd < 0 ? fd : log_start(&writer, fd, MAX_LOG_SIZE, header, identity_certify, &identity);

    identity_wipe(&identity);
    arena_free(&memory);
    if (error && fd >= 0)
        unlink(plan->log_path);
    if (error)
        die("cannot write the log in %s: %s; nothing was run", plan->places.logs, strerror(-error));
    return writer;
}

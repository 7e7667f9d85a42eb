#include "launcher/run/header.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "audit/format.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/keys/identity.h"
#include "launcher/monitor/log/catalog.h"
#include "launcher/state/space.h"

static void add_rule(Enclog__Header *header, Enclog__Access access, const char *path,
                     const char *origin, struct arena *memory)
{
    Enclog__Rule message = ENCLOG__RULE__INIT;

    message.access = access;
    message.path = span_field(arena_span(memory, span_str(path)));
    message.origin = str_field(origin);
    header->rules[header->n_rules++] = arena_copy(memory, &message, sizeof(message));
}

static void add_rules(Enclog__Header *header, const struct rules *rules, const struct held *held,
                      struct arena *memory)
{
    size_t count = rules->list.len + rules->guards.len + rules->hosts.len + rules->sockets.len +
                   rules->shared.len + rules->descriptors.len + hidden_rules(rules->hidden)->len +
                   held->limits.len;

    header->rules = arena_alloc(memory, count * sizeof(Enclog__Rule *));
    FOR_EACH(rule, &rules->list)
        add_rule(header, rule->access, rule->path, rule->origin, memory);
    FOR_EACH(dir, &rules->shared)
        add_rule(header, ENCLOG__ACCESS__OWN, (*dir)->path, ORIGIN_DEFAULT, memory);
    FOR_EACH(kept, &rules->descriptors)
        if (kept->name)
            add_rule(header, kept->access, kept->name, ORIGIN_FLAG, memory);
    FOR_EACH(guard, &rules->guards)
        add_rule(header, ENCLOG__ACCESS__PROTECT, guard->path, guard->origin, memory);
    FOR_EACH(rule, hidden_rules(rules->hidden))
        if (rule->kind != HIDE_WAYSIDE)
            add_rule(header, ENCLOG__ACCESS__HIDE, rule->text, rule->origin, memory);
    FOR_EACH(rule, &rules->hosts)
        add_rule(header, ENCLOG__ACCESS__NET, pattern_text(&rule->pattern).text, rule->origin,
                 memory);
    FOR_EACH(rule, &rules->sockets)
        add_rule(header, ENCLOG__ACCESS__SOCKET, rule->name, rule->origin, memory);
    FOR_EACH(limit, &held->limits) {
        AUTO_FREE char *text = xformat("%s%s%s", endpoint_text(&limit->host).text,
                                       *limit->rule ? " " : "", limit->rule);

        add_rule(header, ENCLOG__ACCESS__REQUEST, text, limit->origin, memory);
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

static void add_secret_names(Enclog__Header *header, const struct secrets *secrets,
                             struct arena *memory)
{
    header->secrets = arena_alloc(memory, secrets->names.len * sizeof(*header->secrets));
    FOR_EACH(name, &secrets->names)
        header->secrets[header->n_secrets++] = str_field(*name);
}

static void add_credential(Enclog__Header *header, const char *name, const endpoints *hosts,
                           struct arena *memory)
{
    Enclog__Credential message = ENCLOG__CREDENTIAL__INIT;

    message.name = str_field(name);
    message.hosts = arena_alloc(memory, hosts->len * sizeof(*message.hosts));
    FOR_EACH(host, hosts)
        message.hosts[message.n_hosts++] =
            span_field(arena_span(memory, span_str(endpoint_text(host).text)));
    header->credentials[header->n_credentials++] = arena_copy(memory, &message, sizeof(message));
}

/* A value that also reaches the run is among the secrets, and so not called held. */
static void add_credentials(Enclog__Header *header, const struct plan *plan, struct arena *memory)
{
    header->credentials = arena_alloc(memory, (plan->held.credentials.len + plan->logins.len) *
                                                  sizeof(Enclog__Credential *));
    FOR_EACH(credential, &plan->held.credentials)
        if (credential->hosts.len && (credential->value || credential->generation) &&
            !secrets_exposes(&plan->secrets, credential->name))
            add_credential(header, credential->name, &credential->hosts, memory);
    FOR_EACH(login, &plan->logins)
        if (login->is_exposed)
            add_credential(header, login->name, &(endpoints){0}, memory);
}

/* The header's paths and names have to be exact, so they cannot be masked. */
static void refuse_secret_in(const Enclog__Header *header, const struct secrets *secrets)
{
    AUTO_BUF struct buf bytes = {0};

    message_encode(&bytes, &header->base);
    const char *mask = secrets_find(secrets, buf_span(&bytes));

    if (mask)
        die("%s is part of a path or a name that the log must state, so nothing was run; if it is "
            "no secret, pass it with --env",
            mask);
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
    header.landlock_cap = (uint32_t)plan->kernel.cap;
    header.has_landlock_cap = plan->kernel.cap;
    header.has_own_directory = plan->setup.rules.own_program.directory != NULL;
    header.own_directory = str_field(plan->setup.rules.own_program.directory ?: "");
    header.uid = geteuid();
    header.workspace = str_field(plan->setup.workspace);
    header.home = str_field(plan->setup.places.home);
    header.has_build = header.build = plan->setup.rules.build;
    header.has_debug = header.debug = plan->setup.rules.debug;
    header.git = changes_describe(&plan->changes, memory);
    announce_describe(&plan->announcement, &header, memory);
    add_rules(&header, &plan->setup.rules, &plan->held, memory);
    add_credentials(&header, plan, memory);
    add_pins(&header, &plan->pins, memory);
    add_variable_names(&header, &plan->environment, memory);
    add_secret_names(&header, &plan->secrets, memory);
    return header;
}

/* The log gets its name only once it is certified, and a prompt can make that take long. */
static int create_log(struct signer_client *signer, const struct plan *plan, Enclog__Header header,
                      certify_fn *certify, void *context)
{
    AUTO_CLOSE int logs = open(plan->setup.places.logs, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct new_file file;
    int error = logs < 0 ? -errno : new_file_open(&file, logs, 0600);

    if (error)
        return error;
    AUTO_CLOSE int fd = or_errno(openat(logs, file.temporary, O_WRONLY | O_APPEND | O_CLOEXEC));

    error = fd < 0 ? fd : signer_start(signer, fd, &header, certify, context);
    if (!error)
        return new_file_publish(&file, path_name(plan->log_path), PUBLISH_KEEP);
    new_file_discard(&file);
    return error;
}

const Enclog__Header *begin_log(const struct plan *plan, struct guarantee_list held,
                                struct signing *signing, struct signer_client *signer)
{
    const struct setup *setup = &plan->setup;
    static struct arena memory;
    Enclog__Header header = describe_run(plan, &memory);
    const Enclog__Header *description = arena_copy(&memory, &header, sizeof(header));
    struct identity identity;

    identity_load(&identity, &setup->key, &setup->places, plan->git.email);
    header.guarantees = held.at;
    header.n_guarantees = held.len;
    header.principal = span_field(buf_span(&identity.principal));
    refuse_secret_in(&header, &plan->secrets);
    int error = setup->key.path ? create_log(signer, plan, header, signing_certify, signing)
                                : create_log(signer, plan, header, identity_certify, &identity);

    /* Only a signature shows that the key is the user's: anybody has a colleague's .pub file. */
    if (setup->key.path && !error)
        identity_trust(&identity, setup->places.config);
    identity_wipe(&identity);
    if (signing->problem)
        signing_fail(signing);
    if (error == SIGNER_DIED)
        die("the signer was killed or could not start; nothing was run");
    if (error)
        die("cannot write the log in %s: %s; nothing was run%s", setup->places.logs,
            strerror(-error), advice_on_space(error));
    *plan->has_log = true;
    return description;
}

#include "launcher/monitor/sockets/resolver_files.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/table.h"
#include "launcher/monitor/sockets/aliases.h"

#define HOSTS_PATH "/etc/hosts"
#define MAX_HOSTS_SIZE MIB

/*
 * use-vc asks over TCP, which works without UDP on every kernel. Without a search list, each name
 * is asked for once, as it was typed. musl ignores use-vc, and waits out the timeout.
 */
static const char settings[] = "nameserver " NAME_SERVER_ADDRESS "\n"
                               "search .\n"
                               "options use-vc timeout:2 attempts:3\n";

bool is_resolver_file(const char *path)
{
    return strcmp(path, RESOLV_CONF) == 0 || strcmp(path, HOSTS_PATH) == 0;
}

struct hosts_file {
    const host_rules *listed;
    struct table written; /* the listed names that have their line */
    struct buf *text;
};

static bool stays_on_machine(struct span address)
{
    struct host host;

    return host_parse(address, &host) && host.is_address &&
           (is_loopback(&host.address) || is_any_address(&host.address));
}

/* Without the listed names of other machines: connect would not know their real addresses. */
static void copy_line(struct hosts_file *file, struct span line)
{
    struct span entry, address;

    if (!span_take_until(&line, '#', &entry) || !span_take_word(&entry, &address))
        return;
    size_t start = file->text->len, kept = 0;

    buf_add(file->text, address);
    for (struct span name; span_take_word(&entry, &name);) {
        struct host host;
        bool is_listed = host_parse(name, &host) && is_listed_on_any_port(file->listed, &host);

        if (is_listed && !stays_on_machine(address))
            continue;
        if (is_listed)
            table_set(&file->written, span_str(host.text), 0);
        buf_add_byte(file->text, ' ');
        buf_add(file->text, name);
        kept++;
    }
    buf_add_byte(file->text, '\n');
    if (!kept)
        buf_truncate(file->text, start);
}

static bool names_other_machine(const struct host_rule *rule)
{
    return !rule->pattern.endpoint.host.is_address &&
           !is_this_machine(&rule->pattern.endpoint.host);
}

/* These lines serve resolvers that cannot ask over TCP. */
static void add_exact_names(struct hosts_file *file, struct aliases *aliases)
{
    FOR_EACH(rule, file->listed) {
        const struct host *name = &rule->pattern.endpoint.host;
        struct in6_addr alias;

        if (rule->pattern.is_wildcard || !names_other_machine(rule) ||
            table_get(&file->written, span_str(name->text)) || !alias_of(aliases, name, &alias))
            continue;
        table_set(&file->written, span_str(name->text), 0);
        buf_format(file->text, "%s %s\n", host_at(alias).text, name->text);
    }
}

/* The monitor may read what the run may not, and the file could be a link to anywhere. */
static bool read_real_hosts(const struct rules *rules, struct buf *text)
{
    AUTO_CLOSE int fd = open(HOSTS_PATH, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char path[PATH_MAX];

    return fd >= 0 && !fd_name(fd, path) && (rights_at(rules, span_str(path)) & FS_READ_FILE) &&
           !hidden_entry(rules->hidden, path) && !read_all(fd, MAX_HOSTS_SIZE, text);
}

/* Fails if the real file is to be opened instead. */
static bool write_hosts(const struct monitor *monitor, struct buf *text)
{
    struct hosts_file file = {monitor->hosts, .text = text};
    AUTO_BUF struct buf real = {0};
    bool lists_names = false;

    FOR_EACH(rule, file.listed)
        lists_names |= names_other_machine(rule);
    if (!lists_names || !read_real_hosts(monitor->rules, &real))
        return false;
    for (struct span rest = buf_span(&real), line; span_take_until(&rest, '\n', &line);)
        copy_line(&file, line);
    add_exact_names(&file, monitor->aliases);
    table_free(&file.written);
    return true;
}

/*
 * The resolvers of glibc, musl and Go open them with O_CLOEXEC and nothing else. cp does not, and
 * would refuse a file that is not the one that stat showed.
 */
outcome open_resolver_file(const struct request *request, uint64_t flags)
{
    AUTO_BUF struct buf hosts = {0};
    char path[PATH_MAX];

    if (flags != (O_RDONLY | O_CLOEXEC) || request_read_path(request, path) ||
        !is_resolver_file(path))
        return UNDECIDED;
    if (strcmp(path, RESOLV_CONF) == 0)
        return answer_with_text(request, SPAN_LITERAL(settings), true);
    return write_hosts(request->monitor, &hosts) ? answer_with_text(request, buf_span(&hosts), true)
                                                 : UNDECIDED;
}

#include "launcher/monitor/sockets/aliases.h"

#include <pthread.h>

#include "common/address.h"
#include "common/table.h"

#define FIRST_ALIAS 0xc6120002 /* the one after NAME_SERVER_ADDRESS */

struct aliases {
    const host_rules *_Atomic const *hosts;
    pthread_mutex_t lock;
    struct table numbers;
    strings names; /* by number; NULL where the policy lists that address itself */
};

struct aliases *aliases_new(const host_rules *_Atomic const *hosts)
{
    struct aliases *aliases = xcalloc(1, sizeof(*aliases));

    aliases->hosts = hosts;
    pthread_mutex_init(&aliases->lock, NULL);
    return aliases;
}

static struct in6_addr address_numbered(size_t number)
{
    return mapped_address(&(uint32_t){htonl(FIRST_ALIAS + (uint32_t)number)});
}

static bool next_is_listed(const struct aliases *aliases)
{
    struct host next = host_at(address_numbered(aliases->names.len));

    return is_listed_on_any_port(*aliases->hosts, &next);
}

static const size_t *add_alias(struct aliases *aliases, const char *name)
{
    if (aliases->numbers.len == MAX_ALIASES)
        return NULL;
    while (next_is_listed(aliases))
        VEC_PUSH(&aliases->names, NULL);
    VEC_PUSH(&aliases->names, xstrdup(name));
    return table_add(&aliases->numbers, span_str(name), aliases->names.len - 1);
}

bool alias_of(struct aliases *aliases, const struct host *name, struct in6_addr *alias)
{
    pthread_mutex_lock(&aliases->lock);
    const size_t *number =
        table_get(&aliases->numbers, span_str(name->text)) ?: add_alias(aliases, name->text);

    if (number)
        *alias = address_numbered(*number);
    pthread_mutex_unlock(&aliases->lock);
    return number;
}

struct host host_behind(struct aliases *aliases, struct in6_addr address)
{
    uint32_t number = ntohl(address.s6_addr32[3]) - FIRST_ALIAS;
    struct host host;

    pthread_mutex_lock(&aliases->lock);
    const char *name = family_of(&address) == AF_INET && number < aliases->names.len
                           ? aliases->names.at[number]
                           : NULL;

    pthread_mutex_unlock(&aliases->lock);
    return name && host_parse(span_str(name), &host) ? host : host_at(address);
}

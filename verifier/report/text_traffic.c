/* Where the run connected to. */
#include "common/cleanup.h"
#include "verifier/report/text.h"

#define MAX_HOSTS_SHOWN ((size_t)50)

void print_traffic(const struct traffic *traffic)
{
    AUTO_FREE struct host_traffic *hosts = traffic_rank(traffic);
    AUTO_BUF struct buf line = {0};

    if (!traffic->hosts.len)
        return;
    putchar('\n');
    buf_add_str(&line, "Network: ");
    add_traffic_text(&line, &traffic->total);
    show(&line);
    for (size_t i = 0; i < traffic->hosts.len && i < MAX_HOSTS_SHOWN; i++) {
        buf_add_str(&line, "  ");
        add_host_name(&line, &hosts[i]);
        shorten_line(&line, MAX_LINE_SHOWN / 2);
        buf_add_str(&line, "  ");
        add_traffic_text(&line, &hosts[i]);
        show(&line);
    }
    if (traffic->hosts.len > MAX_HOSTS_SHOWN)
        printf("  and %s%zu more; --events lists them all\n",
               traffic->hosts.len == MAX_HOSTS_KEPT ? "at least " : "",
               traffic->hosts.len - MAX_HOSTS_SHOWN);
}

#include "launcher/live/desktop.h"

#include "common/cleanup.h"
#include "common/subprocess.h"
#include "launcher/monitor/log/refusals.h"

#define MAX_NOTIFICATIONS 20
#define TIMEOUT_MS 3000

static char *bus_setting(void)
{
    const char *address = getenv("DBUS_SESSION_BUS_ADDRESS"), *runtime = getenv("XDG_RUNTIME_DIR");
    AUTO_FREE char *socket = runtime ? xformat("%s/bus", runtime) : NULL;

    if (address)
        return xformat("DBUS_SESSION_BUS_ADDRESS=%s", address);
    return socket && access(socket, F_OK) == 0
               ? xformat("DBUS_SESSION_BUS_ADDRESS=unix:path=%s", socket)
               : NULL;
}

/* The target has passed as a host's name or address, so it holds no markup. */
static void show(char *bus, const char *target, const char *run_id)
{
    AUTO_FREE char *program = find_system_program("notify-send");
    AUTO_FREE char *title = xformat("Enclos refused %s", target);
    AUTO_FREE char *body = xformat("To allow it: enclos allow --run %s %s", run_id, target);
    static char name[] = "--app-name=Enclos";
    struct subprocess notifier = {(char *[]){program, name, title, body, NULL},
                                  (char *[]){bus, NULL}, .timeout_ms = TIMEOUT_MS, .limit = KIB};
    AUTO_BUF struct buf ignored = {0};
    struct capture capture;

    if (program && !capture_start(&capture, &notifier) &&
        capture_finish(capture, &notifier, &ignored))
        return; /* There is no service for it. */
}

void desktop_notify(struct desktop *desktop, struct monitor *monitor, const char *run_id)
{
    AUTO_FREE char *bus = desktop->told.len < MAX_NOTIFICATIONS ? bus_setting() : NULL;
    AUTO_BUF struct buf news = {0};
    struct refusal_list refusals = {0};

    if (!bus)
        return;
    refusals_tell(monitor->refusals, FOR_DESKTOP, monitor->hosts, &news);
    struct span words = buf_span(&news);

    refusal_list_take(&words, &refusals);
    FOR_EACH(refusal, &refusals) {
        if (refusal->host != HOST_CAN_BE_ALLOWED || desktop->told.len == MAX_NOTIFICATIONS ||
            table_get(&desktop->told, span_str(refusal->target)))
            continue;
        table_set(&desktop->told, span_str(refusal->target), 0);
        show(bus, refusal->target, run_id);
    }
    free(refusals.at);
}

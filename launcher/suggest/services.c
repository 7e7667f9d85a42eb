#include "launcher/suggest/services.h"

#include <ctype.h>

#include "launcher/policy/network.h"

/* clang-format off */
/* Beside the link-local range, which most clouds use. */
static const char *const metadata_hosts[] = {
    "metadata", "metadata.goog", "metadata.google.internal", "metadata.tencentyun.com",
    "instance-data", "instance-data.ec2.internal", "100.100.100.200", "168.63.129.16",
    "192.0.0.192", "fd00:ec2::23", "fd00:ec2::254", "fd20:ce::254",
};

/* Docker, X11, the debuggers of Chrome and Node, and the kubelet: each runs what it is sent. */
static const struct {
    uint16_t first, last;
    bool anywhere;
} command_ports[] = {
    {2375, 2376, true}, {6000, 6063, false}, {9222, 9222, false}, {9229, 9229, false},
    {10250, 10250, true},
};

/* Each starts a word of the name, in any case. */
static const char *const socket_words[] = {
    "docker", "podman", "containerd", "crio", "buildkit", "libvirt", "lxd", "incus", "snapd",
    "kubelet", "colima", "ssh", "gpg", "gnupg", "agent", "keyring", "1password", "pcscd",
    "credential", "dbus", "system_bus", "systemd", "polkit", "x11", "ice-unix", "wayland", "sway",
    "i3/", "hypr", "tmux", "screen", "zellij", "kitty", "wezterm", "alacritty", "nvim", "emacs",
    "vscode",
};
/* clang-format on */

/* Asks the proxy's own question: may a listed name lead there? */
static bool is_link_local(const struct host *host)
{
    struct host_rule rule = {.pattern.endpoint = {.host.text = "listed", .port = HTTPS_PORT}};
    host_rules rules = {&rule, 1, 1};

    return host->is_address && !is_this_machine(host) &&
           judge_address(&rules, &rule.pattern.endpoint, host->address) == REASON_LOCAL_ADDRESS;
}

const char *host_objection(const struct endpoint *endpoint)
{
    bool is_metadata = is_link_local(&endpoint->host);

    FOR_EACH_IN_ARRAY(name, metadata_hosts)
        is_metadata |= strcmp(endpoint->host.text, *name) == 0;
    if (is_metadata)
        return "it is a link-local or metadata address, where clouds serve credentials";
    FOR_EACH_IN_ARRAY(ports, command_ports)
        if (endpoint->port >= ports->first && endpoint->port <= ports->last &&
            (ports->anywhere || is_this_machine(&endpoint->host)))
            return "the usual service on this port runs commands outside the sandbox";
    return NULL;
}

const char *socket_objection(const char *name)
{
    for (const char *c = name; *c; c++)
        if (c == name || !isalnum((uint8_t)c[-1]))
            FOR_EACH_IN_ARRAY(word, socket_words)
                if (strncasecmp(c, *word, strlen(*word)) == 0)
                    return SESSION_REASON;
    return NULL;
}

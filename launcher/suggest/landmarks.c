#include "launcher/suggest/landmarks.h"

#include <fcntl.h>
#include <pwd.h>

#include "audit/summary/concern.h"
#include "common/cleanup.h"
#include "common/dir.h"
#include "common/document.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/keys/userkey.h"
#include "launcher/policy/parse.h"
#include "launcher/suggest/inspect.h"

#define LINK_DEPTH 4           /* below a home, as in ~/.config/systemd/user/NAME */
#define MAX_LINK_SEARCH 100000 /* entries */

/* Names between spaces. "$NAME" is a variable, and what is not absolute is in the home. */
static const struct {
    enum zone zone;
    const char *names;
} landmarks[] = {
    {ZONE_ENCLOS, ".config/enclos .local/state/enclos"},
    {ZONE_CREDENTIAL, "$GNUPGHOME $KUBECONFIG $DOCKER_CONFIG $NETRC $XAUTHORITY .Xauthority "
                      "$AWS_SHARED_CREDENTIALS_FILE $GOOGLE_APPLICATION_CREDENTIALS "
                      "$PASSWORD_STORE_DIR $GH_CONFIG_DIR $CODEX_HOME"},
    {ZONE_BROAD, ".cache .config .local/share .local/state .local/lib .var/app snap Desktop "
                 "Documents Downloads Pictures $XDG_CACHE_HOME $XDG_CONFIG_HOME $XDG_DATA_HOME "
                 "$XDG_STATE_HOME $XDG_RUNTIME_DIR $TMPDIR"},
    {ZONE_SESSION, "/run/user $XDG_RUNTIME_DIR $SSH_AUTH_SOCK $DOCKER_HOST $CONTAINER_HOST $TMUX "
                   "$DBUS_SESSION_BUS_ADDRESS $WAYLAND_DISPLAY $SWAYSOCK $I3SOCK $NVIM"},
    {ZONE_UNCONFINED, "/bin /boot /etc /lib /lib64 /sbin /usr /var/spool"},
    /* Most programs let their configuration name commands. */
    {ZONE_UNCONFINED, ".config $XDG_CONFIG_HOME .gitconfig $GIT_CONFIG_GLOBAL .profile .bashrc "
                      ".bashrc.d .bash_profile .zshrc .zshenv .zsh .oh-my-zsh $ZDOTDIR $BASH_ENV "
                      "$ENV .vim .emacs.d .tmux .vscode .vscode-server .cursor .ipython .jupyter"},
    {ZONE_UNCONFINED, ".claude $CLAUDE_CONFIG_DIR .codex .gemini $GEMINI_CLI_HOME/.gemini "
                      ".opencode $OPENCODE_CONFIG_DIR .cache/opencode $XDG_CACHE_HOME/opencode "
                      ".local/state/opencode $XDG_STATE_HOME/opencode"},
    {ZONE_UNCONFINED, "bin .local/bin .local/lib go/bin .cargo/bin .cargo/env .cargo/config "
                      ".cargo/config.toml .rustup .nvm .pyenv .rbenv .asdf .sdkman .volta .bun/bin "
                      ".deno/bin .gradle/init.d .gradle/init.gradle $PYTHONSTARTUP"},
};

/* In the directory for user data, these hold what is run or loaded. */
static const char shared_code[] = "applications bash-completion claude dbus-1 fish flatpak "
                                  "gnome-shell mise nvim opencode pipx systemd uv";

/* A socket's variable may have a scheme before the path, and options after it. */
static char *expand_variable(struct span name)
{
    struct span variable = {0};

    if (!span_take_until(&name, '/', &variable))
        return NULL;
    AUTO_FREE char *word = xmemdup(variable.data, variable.len);
    const char *value = getenv(word);
    const char *path = value && value[0] != '/' ? strchr(value, ':') : value;

    path = path ? strchr(path, '/') : NULL;
    if (!path)
        return NULL;
    size_t len = path != value || strcmp(word, "TMUX") == 0 ? strcspn(path, ",") : strlen(path);

    return xformat("%.*s/%.*s", (int)len, path, (int)name.len, (const char *)name.data);
}

static void mark_names(struct zones *zones, enum zone zone, const char *base, const char *names)
{
    for (struct span rest = span_str(names), name; span_take_until(&rest, ' ', &name);) {
        AUTO_FREE char *word = xmemdup(name.data, name.len);
        AUTO_FREE char *path =
            span_skip(&name, SPAN_LITERAL("$")) ? expand_variable(name) : path_from(base, word);

        if (path)
            zones_mark(zones, zone, path);
    }
}

/* Dotfiles are often links into a repository, and programs links into their installs. */
static void mark_link_targets(struct zones *zones, const char *path, int depth, size_t *budget)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *parent = path_parent(path);

    if (is_now(path, S_IFLNK)) {
        if (is_credential(path))
            zones_mark(zones, ZONE_CREDENTIAL, path);
        if (zones_at(zones, parent) & INSIDE(UNCONFINED))
            zones_mark(zones, ZONE_UNCONFINED, path);
    }
    if (!depth || list_directory(AT_FDCWD, path, &names))
        return;
    for (size_t i = 0; i < names.len && *budget; i++) {
        AUTO_FREE char *child = path_join(path, names.at[i]);

        --*budget;
        mark_link_targets(zones, child, depth - 1, budget);
    }
}

static void mark_dotfiles(struct zones *zones, const char *home)
{
    AUTO_STRINGS strings names = {0};

    if (list_directory(AT_FDCWD, home, &names))
        return;
    FOR_EACH(name, &names) {
        AUTO_FREE char *path = path_join(home, *name);
        size_t budget = MAX_LINK_SEARCH;
        struct stat st;

        if (**name != '.')
            continue;
        /* There is no list of the files that shells and editors start with. */
        if (stat(path, &st) == 0 && !S_ISDIR(st.st_mode))
            zones_mark(zones, ZONE_UNCONFINED, path);
        mark_link_targets(zones, path, LINK_DEPTH - 1, &budget);
    }
}

static void mark_home(struct zones *zones, const char *home)
{
    AUTO_FREE char *data = path_join(home, ".local/share");

    zones_mark(zones, ZONE_HOME, home);
    FOR_EACH_IN_ARRAY(landmark, landmarks)
        mark_names(zones, landmark->zone, home, landmark->names);
    mark_names(zones, ZONE_UNCONFINED, data, shared_code);
}

static void mark_search_path(struct zones *zones, const char *variable)
{
    struct span rest = span_str(getenv(variable) ?: "");

    for (struct span entry; span_take_until(&rest, ':', &entry);) {
        AUTO_FREE char *path = xmemdup(entry.data, entry.len);
        size_t budget = MAX_LINK_SEARCH;

        if (path[0] != '/')
            continue;
        zones_mark(zones, ZONE_UNCONFINED, path);
        if (strcmp(path_name(path), "bin") == 0)
            mark_names(zones, ZONE_UNCONFINED, path, "../lib ../lib64 ../libexec");
        if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0)
            mark_link_targets(zones, path, 1, &budget);
    }
}

/* Any of its entries may be a link to somewhere else. */
static void mark_own_directory(struct zones *zones, const char *directory)
{
    AUTO_STRINGS strings paths = {0};

    zones_mark(zones, ZONE_ENCLOS, directory);
    if (list_with_suffix(directory, "", &paths) == 0)
        FOR_EACH(path, &paths)
            zones_mark(zones, ZONE_ENCLOS, *path);
}

static void mark_rule(struct zones *zones, Enclog__Access access, const char *path)
{
    if (access == ENCLOG__ACCESS__PIN)
        zones_mark(zones, ZONE_PIN, path);
    else if (access == ENCLOG__ACCESS__WRITE)
        zones_mark(zones, ZONE_WRITABLE, path);
    else if (access == ENCLOG__ACCESS__STREAM)
        zones_mark(zones, ZONE_CHANGING, path);
    else if (access == ENCLOG__ACCESS__PROTECT)
        zones_mark(zones, ZONE_PROTECTED, path);
}

static void mark_setting(struct zones *zones, struct sources here, const struct setting *setting)
{
    AUTO_FREE char *expanded = expand_home(setting->value, here.places->home);
    AUTO_FREE char *path = path_from(here.workspace, expanded);
    AUTO_FREE char *private = private_half_of(path), *public = public_half_of(path);

    mark_rule(zones, keys[setting->key].access, path);
    if (setting->key == KEY_SIGNING_KEY) {
        zones_mark(zones, ZONE_ENCLOS, private);
        zones_mark(zones, ZONE_ENCLOS, public);
    }
}

/* The next run will have these files as they are now. A launch reports their mistakes. */
static void mark_policy(struct zones *zones, struct sources here, const char *base,
                        const char *name)
{
    AUTO_FREE char *path = path_join(base, name);
    AUTO_BUF struct buf text = {0};
    struct policy policy = {0};

    if (read_regular_file(path, MAX_DOCUMENT_SIZE, &text) == 0)
        free(policy_parse(&policy, path, buf_span(&text)));
    FOR_EACH(setting, &policy.list)
        if (!keys[setting->key].is_switch)
            mark_setting(zones, here, setting);
    policy_free(&policy);
}

static void mark_workspace(struct zones *zones, const char *workspace)
{
    AUTO_FREE char *parent = path_parent(workspace);

    zones_mark(zones, ZONE_CHANGING, workspace);
    zones_mark(zones, ZONE_BROAD, parent);
}

static void mark_run(struct zones *zones, const Enclog__Header *header)
{
    AUTO_FREE char *home = xmemdup(header->home.data, header->home.len);
    AUTO_FREE char *workspace = xmemdup(header->workspace.data, header->workspace.len);

    mark_home(zones, home);
    mark_workspace(zones, workspace);
    for (size_t i = 0; i < header->n_rules; i++) {
        const Enclog__Rule *rule = header->rules[i];
        AUTO_FREE char *path = xmemdup(rule->path.data, rule->path.len);

        mark_rule(zones, rule->access, path);
    }
}

void mark_landmarks(struct zones *zones, struct sources here, const Enclog__Header *header)
{
    static const char *const search_paths[] = {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH",
                                               "NODE_PATH"};
    AUTO_FREE char *data = xdg_directory("XDG_DATA_HOME", ".local/share");
    const struct passwd *account = getpwuid(getuid());

    if (account)
        mark_home(zones, account->pw_dir);
    mark_home(zones, here.places->home);
    mark_names(zones, ZONE_UNCONFINED, data, shared_code);
    FOR_EACH_IN_ARRAY(variable, search_paths)
        mark_search_path(zones, *variable);
    mark_dotfiles(zones, here.places->home);
    mark_own_directory(zones, here.places->config);
    mark_own_directory(zones, here.places->state);
    mark_workspace(zones, here.workspace);
    mark_policy(zones, here, here.places->config, USER_POLICY);
    mark_policy(zones, here, here.workspace, WORKSPACE_POLICY);
    mark_run(zones, header);
}

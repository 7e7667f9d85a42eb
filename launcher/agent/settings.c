#include "launcher/agent/settings.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/file.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/agent/copy.h"
#include "launcher/agent/merge.h"
#include "launcher/agent/scrub.h"
#include "launcher/policy/scripts.h"
#include "launcher/state/space.h"

/* Beside a workspace's state directories, where no run reaches. No variable has such a name. */
#define LISTS ".copied"

/* One directory that entries of `settings` or `override` fill. */
struct target {
    struct setup *setup;
    server_list *servers;
    gateway_list *gateways;
    struct span place; /* VARIABLE or VARIABLE/DIR */
    int lists;
    struct copies copies;
    json_t *files; /* what each settings file is to have, by its name */
};

static bool is_entry(const struct setting *setting)
{
    return setting->key == KEY_SETTINGS || setting->key == KEY_OVERRIDE;
}

/* An override belongs to the innermost `settings` around it, or else to its own directory. */
static struct span place_of(const struct policy *policy, const struct setting *entry)
{
    struct span place = {0};

    if (entry->key == KEY_SETTINGS)
        return span_str(entry->value);
    FOR_EACH(other, &policy->list)
        if (other->key == KEY_SETTINGS && strlen(other->value) > place.len &&
            span_within(parent_span(entry->value), span_str(other->value)))
            place = span_str(other->value);
    return place.len ? place : parent_span(entry->value);
}

static bool belongs(const struct target *target, const struct setting *setting, enum key key)
{
    return setting->key == key &&
           span_equal(place_of(&target->setup->policy, setting), target->place);
}

static json_t *redirect(const struct source *source, json_t *value)
{
    AUTO_BUF struct buf text = {0};
    const char *name;
    json_t *member;
    size_t i;

    if (text_of(value)) {
        buf_add_str(&text, text_of(value));
        source_redirect(source, &text);
        return json_string(buf_str(&text)) ?: json_incref(value);
    }
    if (!json_is_object(value) && !json_is_array(value))
        return json_incref(value);
    json_t *copy = json_is_object(value) ? json_object() : json_array();

    json_array_foreach(value, i, member)
        json_array_append_new(copy, redirect(source, member));
    json_object_foreach(value, name, member) {
        buf_truncate(&text, 0);
        buf_add_str(&text, name);
        source_redirect(source, &text);
        json_object_set_new(copy, buf_str(&text), redirect(source, member));
    }
    return copy;
}

/* Returns NULL, with a warning, if it cannot be used. */
static json_t *read_users_file(const struct source *source, const char *path)
{
    AUTO_FREE char *canonical = source_resolve(source, path, NULL);
    AUTO_CLOSE int fd = canonical ? source_open(canonical) : -1;
    AUTO_BUF struct buf text = {0};
    int error = fd < 0 ? fd : read_regular_file(fd_link(fd).path, MAX_SETTINGS_FILE_SIZE, &text);
    json_t *root = error ? NULL : settings_parse(format_of(path), buf_span(&text));

    if (canonical && !root)
        note("warning: the run does not get %s: %s", path,
             error == -EFBIG ? "it is larger than " TEXT_OF(MAX_SETTINGS_FILE_MIB) " MiB"
             : error         ? strerror(-error)
                             : "it is malformed; correct it");
    return root;
}

static void add_to_file(struct target *target, const char *name, json_t *more)
{
    if (!json_object_get(target->files, name))
        json_object_set_new(target->files, name, json_object());
    merge_over(json_object_get(target->files, name), more, false);
    copies_reserve(&target->copies, name);
}

/* A file that holds a list has no place for an agent's notes, and is left to be copied. */
static void take_file(struct target *target, const struct setting *entry,
                      const struct source *source, const char *name)
{
    AUTO_FREE char *path = path_join(source->directory, name);
    AUTO_JSON json_t *whole = read_users_file(source, path);
    struct scrub scrub = {path, entry->fields[FIELD_REFERENCE], target->servers};

    if (!whole)
        copies_reserve(&target->copies, name);
    if (!json_is_object(whole))
        return;
    AUTO_JSON json_t *selected =
        select_keys(whole, entry->fields[FIELD_KEYS] ?: "*", target->setup->workspace);
    AUTO_JSON json_t *settings = redirect(source, selected);

    if (!strchr(name, '/')) /* not a plugin's */
        gateways_find_in_settings(settings, target->gateways);
    scrub_settings(&scrub, settings);
    add_to_file(target, name, settings);
}

static void take_tree(struct target *target, const struct source *source, const char *name)
{
    int fd = copies_add(&target->copies, source, name)
                 ? open_resolving(target->copies.top, name, O_PATH, RESOLVE_NO_SYMLINKS)
                 : -1;

    if (fd >= 0)
        rules_add_scripts(&target->setup->rules, fd);
}

static void take_entry(struct target *target, const struct setting *entry, bool settings_files)
{
    const struct setup *setup = target->setup;
    AUTO_FREE char *directory = source_directory(entry->fields[FIELD_FROM], setup->places.home);
    struct source source = {setup, directory, entry->value, target->copies.path};
    AUTO_STRINGS strings names = {0};

    if (directory && policy_has(&setup->policy, PART_SETTINGS))
        source_list(&source, entry->fields[FIELD_NAMES], &names);
    FOR_EACH(name, &names) {
        if (!settings_files)
            take_tree(target, &source, *name);
        else if (format_of(*name))
            take_file(target, entry, &source, *name);
    }
}

/* Codex knows a hook by its file and its index, which "%{dir}" and "%{last FILE KEY}" give. */
static void fill_in(const struct target *target, const char *template, struct buf *out)
{
    struct span rest = span_str(template), byte, file, key;

    while (rest.len) {
        if (span_skip(&rest, SPAN_LITERAL("%{dir}"))) {
            AUTO_JSON json_t *path = json_string(target->copies.path);
            AUTO_FREE char *quoted = json_dumps(path, JSON_ENCODE_ANY);

            buf_add(out, quoted ? span_at(quoted + 1, strlen(quoted) - 2) : SPAN_LITERAL(""));
        } else if (span_skip(&rest, SPAN_LITERAL("%{last ")) &&
                   span_take_until(&rest, ' ', &file) && span_take_until(&rest, '}', &key)) {
            AUTO_FREE char *name = xmemdup(file.data, file.len);
            size_t count = json_array_size(value_at(json_object_get(target->files, name), key));

            buf_format(out, "%zu", count - !!count);
        } else if (span_take(&rest, 1, &byte)) {
            buf_add(out, byte);
        }
    }
}

static void warn_of_write(const struct target *target, const char *name, int error)
{
    if (error)
        note("warning: cannot write %s/%s: %s%s", target->copies.path, name, strerror(-error),
             advice_on_space_or(error, "; remove what is in its way"));
}

static void take_override(struct target *target, const struct setting *entry)
{
    const char *name = entry->value + target->place.len + 1, *when = entry->fields[FIELD_WHEN];
    AUTO_BUF struct buf text = {0};

    if (when && !value_at(json_object_get(target->files, name), span_str(when)))
        return;
    fill_in(target, entry->fields[FIELD_TEXT], &text);
    if (format_of(name)) {
        AUTO_JSON json_t *more = settings_parse(format_of(name), buf_span(&text));

        if (!json_is_object(more))
            die("%s: its text is not the JSON object or TOML that the name says", entry->title);
        add_to_file(target, name, more);
        return;
    }
    AUTO_CLOSE int holder = open_holder(target->copies.top, name);

    copies_reserve(&target->copies, name);
    warn_of_write(target, name,
                  holder < 0 ? holder
                             : put_content(holder, path_name(name), buf_span(&text), 0600));
}

/* What the agent has there. If that cannot be read, it could not use it either. */
static json_t *read_state(const struct target *target, int holder, const char *name)
{
    AUTO_BUF struct buf text = {0};
    int error = read_own_file(holder, path_name(name), MAX_SETTINGS_FILE_SIZE, &text);
    json_t *root = error ? NULL : settings_parse(format_of(name), buf_span(&text));

    if (json_is_object(root))
        return root;
    json_decref(root);
    if (error != -ENOENT) {
        note("warning: %s/%s is malformed, over %d MiB or no regular file; starting a new one",
             target->copies.path, name, MAX_SETTINGS_FILE_MIB);
        set_aside(holder, path_name(name));
    }
    return json_object();
}

/* It is written only if it changes, since a live agent may be about to write it too. */
static int merge_file(const struct target *target, const char *name, json_t *earlier, json_t *fresh)
{
    AUTO_CLOSE int holder = open_holder(target->copies.top, name);
    AUTO_JSON json_t *found = holder < 0 ? NULL : read_state(target, holder, name);
    AUTO_JSON json_t *merged = json_deep_copy(found);
    AUTO_BUF struct buf text = {0};

    if (holder < 0)
        return holder;
    merge_undo(merged, earlier);
    merge_over(merged, fresh, true);
    if (json_equal(merged, found))
        return 0;
    if (!json_object_size(merged))
        return or_errno(unlinkat(holder, path_name(name), 0));
    if (!settings_print(format_of(name), merged, &text))
        return -EFBIG;
    return put_content(holder, path_name(name), buf_span(&text), 0600);
}

/* `list` has what the last launch merged into each file. */
static void merge_files(const struct target *target, const char *list)
{
    AUTO_BUF struct buf text = {0};
    AUTO_JSON json_t *earlier = read_own_file(target->lists, list, MAX_COPIED_MIB * MIB, &text)
                                    ? NULL
                                    : json_loadb(buf_str(&text), text.len, JSON_ALLOW_NUL, NULL);
    const char *name;
    json_t *value;

    json_object_foreach(earlier, name, value)
        if (!json_object_get(target->files, name) && leads_down(span_str(name)))
            warn_of_write(target, name, merge_file(target, name, value, NULL));
    json_object_foreach(target->files, name, value)
        warn_of_write(target, name,
                      merge_file(target, name, json_object_get(earlier, name), value));
    AUTO_FREE char *now = json_dumps(target->files, JSON_COMPACT);

    warn_of_write(target, "../" LISTS, put_content(target->lists, list, span_str(now ?: ""), 0600));
}

static void fill(struct target *target)
{
    const struct policy *policy = &target->setup->policy;
    AUTO_FREE char *list = state_name(target->copies.path), *merged = xformat("%s.json", list);

    copies_begin(&target->copies, target->lists, list);
    FOR_EACH(setting, &policy->list)
        if (belongs(target, setting, KEY_SETTINGS))
            take_entry(target, setting, true);
    FOR_EACH(setting, &policy->list)
        if (belongs(target, setting, KEY_OVERRIDE))
            take_override(target, setting);
    merge_files(target, merged);
    FOR_EACH(setting, &policy->list)
        if (belongs(target, setting, KEY_SETTINGS))
            take_entry(target, setting, false);
    copies_end(&target->copies, target->lists, list);
}

static void fill_place(struct target target, const char *home)
{
    const struct setup *setup = target.setup;
    AUTO_FREE char *place = xmemdup(target.place.data, target.place.len);
    AUTO_FREE char *variable = xmemdup(place, strcspn(place, "/"));
    bool is_state = policy_find(&setup->policy, KEY_STATE, span_str(variable));
    const char *below = place + strlen(variable);

    if (!is_state && !home)
        return;
    AUTO_FREE char *top =
        is_state ? private_state_of(&setup->places, setup->workspace, variable) : xstrdup(home);
    AUTO_FREE char *path = xformat("%s%s", top, below), *inner = xformat("%s/", below);
    AUTO_CLOSE int top_fd = or_errno(open(top, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_CLOSE int fd = top_fd < 0 ? top_fd : open_holder(top_fd, inner + 1);
    AUTO_JSON json_t *files = json_object();

    target.copies = (struct copies){fd, .path = path};
    target.files = files;
    if (fd < 0)
        warn_of_write(&target, "", fd);
    else
        fill(&target);
}

static bool is_first_for_place(const struct policy *policy, const struct setting *entry)
{
    for (const struct setting *other = policy->list.at; other < entry; other++)
        if (is_entry(other) && span_equal(place_of(policy, other), place_of(policy, entry)))
            return false;
    return true;
}

/* Launches in one workspace take turns, for as long as the descriptor is open. */
static int lock_lists(const struct setup *setup)
{
    AUTO_FREE char *path = private_state_of(&setup->places, setup->workspace, LISTS);
    int fd = make_directories(path) ?: or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    if (fd < 0)
        fail_launch_on_write(path, fd);
    TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
    return fd;
}

void settings_carry(server_list *servers, gateway_list *gateways, struct setup *setup,
                    const char *home)
{
    AUTO_CLOSE int lists = -1;

    FOR_EACH(entry, &setup->policy.list) {
        if (!is_entry(entry) || !is_first_for_place(&setup->policy, entry))
            continue;
        lists = lists < 0 ? lock_lists(setup) : lists;
        fill_place((struct target){setup, servers, gateways, place_of(&setup->policy, entry),
                                   .lists = lists},
                   home);
    }
}

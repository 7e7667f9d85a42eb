/* The facts about an authentic run: one function for each, called from add_run(). */
#include "common/clock.h"
#include "verifier/advisories.h"
#include "verifier/model/build.h"

#define MAX_COMMAND_SHOWN ((size_t)120)

static json_t *advisories_value(struct log_builder *self)
{
    json_t *list = json_array();

    for (const struct advisory *advisory = NULL;
         (advisory = next_advisory(self->header, advisory));) {
        json_t *affects = json_array();

        FOR_EACH_MEMBER(name, advisory->affects)
            append(affects, json_string(name->text));
        append(list, json_pack("{s:s, s:s, s:o}", "id", advisory->id, "summary", advisory->summary,
                               "affects", affects));
        add_advisory_text(&self->foreign, advisory);
        buf_add(add_field(self, PART_ADVISORIES, "Warning"), buf_span(&self->foreign));
        add_warning(self, "falls under the advisory ");
    }
    return list;
}

static void add_host(struct log_builder *self, const Enclog__Header *header)
{
    struct buf *text = add_field(self, PART_HOST, "Host");

    put(self->run, "version", field_value(header->tool_version));
    put(self->run, "kernel", field_value(header->kernel));
    put(self->run, "abi", number_value(header->landlock_abi));
    put(self->run, "abi_cap",
        header->has_landlock_cap ? number_value(header->landlock_cap) : json_null());
    put(self->run, "errata", number_value(header->landlock_errata));
    put(self->run, "uid", number_value(header->uid));
    buf_add_str(text, "Enclos ");
    buf_add(text, field_span(header->tool_version));
    buf_add_str(text, ", Linux ");
    buf_add(text, field_span(header->kernel));
    buf_format(text, ", Landlock ABI %u%s%s", header->landlock_abi,
               header->has_landlock_cap ? " (capped)" : "", header->uid ? "" : ", as root");
    if (header->has_landlock_cap)
        add_warning(self, "had Landlock capped at ABI %u", header->landlock_cap);
    if (!header->uid)
        add_warning(self, "was started by root");
}

static void add_git(struct log_builder *self, const Enclog__Git *git)
{
    struct buf *text = add_to_list(self, PART_WORKSPACE, "Git", ';');
    struct git_id head;
    bool has_head = id_from_field(git->head, &head);

    put(self->run, "git",
        json_pack("{s:o, s:o, s:b}", "head", has_head ? id_value(&head) : json_null(), "branch",
                  git->has_branch ? field_value(git->branch) : json_null(), "dirty", git->dirty));
    buf_add(text, git->has_branch ? field_span(git->branch) : SPAN_LITERAL("no branch"));
    buf_format(text, " at %.12s%s", has_head ? head.hex : "no commit", git->dirty ? ", dirty" : "");
}

static void add_workspace(struct log_builder *self, const Enclog__Header *header)
{
    AUTO_BUF struct buf changes = {0};

    put(self->run, "workspace", field_value(header->workspace));
    put(self->run, "home", field_value(header->home));
    put(self->run, "git", json_null());
    buf_add(add_field(self, PART_WORKSPACE, "Workspace"), field_span(header->workspace));
    if (header->git)
        add_git(self, header->git);
    add_changes_text(&changes, self->summary);
    if (changes.len)
        buf_add(add_to_list(self, PART_WORKSPACE, "Git", ';'), buf_span(&changes));
}

static void add_history(struct log_builder *self, const Enclog__Header *header)
{
    put(self->run, "previous",
        header->previous ? field_value(header->previous->run_id) : json_null());
    put(self->run, "announced", json_boolean(header->witness));
    if (self->review->is_accepted_unsealed)
        add_warning(self, "has no seal, and its ledger has none for it: it was killed or is still "
                          "going. Its last records and its changes are unknown");
}

static void name_built(struct buf *out, const struct summary *summary)
{
    size_t named = 0;

    FOR_EACH(used, &summary->files) {
        if (used->file->pin || !(used->times[AS_PROGRAM] + used->times[AS_LIBRARY]))
            continue;
        if (named == MAX_LISTED) {
            buf_add_str(out, " and more");
            return;
        }
        buf_add_str(out, named++ ? ", " : "");
        add_workspace_path(out, summary, used->file->path);
    }
}

static void add_build(struct log_builder *self, const struct summary *summary)
{
    size_t programs = summary->unpinned[AS_PROGRAM], libraries = summary->unpinned[AS_LIBRARY];
    size_t built = count_built(summary);

    put(self->run, "build", json_boolean(self->header->build));
    if (self->header->build)
        buf_format(add_field(self, PART_BUILD, "Ran with"),
                   "--build: %zu program%s and %zu librar%s came from writable places", programs,
                   plural(programs), libraries, libraries == 1 ? "y" : "ies");
    name_built(&self->foreign, summary);
    if (built)
        add_warning(self, "ran %zu file%s of code from writable places (--build): ", built,
                    plural(built));
}

static void add_debug(struct log_builder *self, const struct summary *summary)
{
    put(self->run, "debug", json_boolean(self->header->debug));
    if (!self->header->debug)
        return;
    buf_format(add_field(self, PART_DEBUG, "Ran with"),
               "--debug: %" PRIu64 " hand-over%s to a debugger, %" PRIu64 " unconfirmed exec%s",
               summary->handovers, plural(summary->handovers), summary->unconfirmed,
               plural(summary->unconfirmed));
    add_warning(self, "allowed debuggers (--debug)");
}

/* The defaults are the same in every run; what the user added is what a reviewer asks about. */
static bool is_users_rule(const Enclog__Rule *rule)
{
    return !span_is(field_span(rule->origin), ORIGIN_DEFAULT);
}

static void add_rules(struct log_builder *self, const Enclog__Header *header)
{
    json_t *list = put(self->run, "rules", json_array());

    for (size_t i = 0; i < header->n_rules; i++) {
        const Enclog__Rule *rule = header->rules[i];

        append(list, json_pack("{s:s, s:o, s:o}", "access", access_name(rule->access), "path",
                               field_value(rule->path), "origin", field_value(rule->origin)));
        if (is_users_rule(rule))
            add_rule_text(add_to_list(self, PART_WORKSPACE, "Policy", ','), rule);
    }
}

static void add_variables(struct log_builder *self, const Enclog__Header *header)
{
    json_t *variables = put(self->run, "variables", json_array());
    json_t *secrets = put(self->run, "secrets", json_array());
    __auto_type lines = &self->entry->details[PART_WORKSPACE];

    for (size_t i = 0; i < header->n_variables; i++)
        append(variables, field_value(header->variables[i]));
    for (size_t i = 0; i < header->n_secrets; i++) {
        append(secrets, field_value(header->secrets[i]));
        buf_add(add_to_list(self, PART_WORKSPACE, "Secrets", ','), field_span(header->secrets[i]));
        lines->at[lines->len - 1].suffix =
            i ? " (the run could read these; rotate them if in doubt)"
              : " (the run could read it; rotate it if in doubt)";
    }
}

/* They continue the line of the secrets in variables. */
static void add_secret_files(struct log_builder *self, const struct summary *summary)
{
    json_t *files = put(self->run, "secret_files", json_array());
    __auto_type lines = &self->entry->details[PART_WORKSPACE];
    size_t shown = 0;

    FOR_EACH(path, &summary->secret_files) {
        if (self->model->with_lists)
            append(files, path->len ? text_value(*path) : json_null());
        if (shown == MAX_DETAILS)
            continue;
        add_workspace_path(add_to_list(self, PART_WORKSPACE, "Secrets", ','), summary, *path);
        shown++;
    }
    if (summary->secret_reads > shown)
        buf_format(add_to_list(self, PART_WORKSPACE, "Secrets", ','), "%" PRIu64 " more",
                   summary->secret_reads - shown);
    if (self->header->n_secrets && shown)
        lines->at[lines->len - 1].suffix =
            " (the run could read the variables, and did read the files; rotate them if in doubt)";
    else if (shown)
        lines->at[lines->len - 1].suffix = shown > 1
                                               ? " (the run read these; rotate them if in doubt)"
                                               : " (the run read it; rotate it if in doubt)";
}

static void add_guarantees(struct log_builder *self)
{
    json_t *held = put(self->run, "guarantees", json_object());

    FOR_EACH_IN_ARRAY(guarantee, guarantees) {
        bool is_assured = summary_assures(self->summary, guarantee);

        put(held, guarantee->name, json_boolean(is_assured));
        if (is_assured) {
            buf_add_str(add_to_list(self, PART_ASSURED, "Assured", ';'), guarantee->gist);
            continue;
        }
        buf_add_str(add_to_list(self, PART_NOT_ASSURED, "Not assured", ';'), guarantee->meaning);
        add_warning(self, "does not assure %s", guarantee->meaning);
    }
}

static void add_command(struct log_builder *self, const struct summary *summary)
{
    if (self->model->with_lists)
        put(self->run, "command",
            summary->command.len ? argv_value(summary->command) : json_null());
    add_command_text(add_field(self, PART_COMMAND, "Command"), summary);
}

static void add_end(struct log_builder *self, const Enclog__Seal *seal)
{
    struct buf *text = add_field(self, PART_TIMES, "Ran");

    put(self->run, "ended", seal ? time_value(self->header->started + seal->time) : json_null());
    buf_format(text, "%s, ", time_short(self->header->started).text);
    if (seal) {
        put_exit(self->run, seal->command);
        add_ending(text, seal);
    } else {
        buf_format(text, "end unknown; what follows is its %" PRIu64 " signed record%s",
                   self->summary->events, plural(self->summary->events));
    }
}

static json_t *counts_value(const struct summary *summary)
{
    json_t *counts = json_object();

    put(counts, "records", number_value(summary->events));
    put(counts, "execs", number_value(summary->execs));
    put(counts, "commands", number_value(summary->commands.total));
    put(counts, "connections", number_value(summary->traffic.total.connections));
    put(counts, "requests", number_value(summary->requests.total));
    put(counts, "denials", number_value(summary->denials.total));
    put(counts, "ungrouped_denials", number_value(summary->denials.ungrouped));
    put(counts, "protected", number_value(summary->protected_changes + summary->tracked_changes));
    put(counts, "flagged", number_value(summary->flagged_changes));
    put(counts, "secret_reads", number_value(summary->secret_reads));
    put(counts, "changes", number_value(summary->changes));
    put(counts, "skipped", number_value(summary->skipped + summary->changes_unknown));
    put(counts, "handovers", number_value(summary->handovers));
    put(counts, "unconfirmed", number_value(summary->unconfirmed));
    put(counts, "withheld", number_value(summary->withheld));
    return counts;
}

static void add_gaps(struct log_builder *self, const struct summary *summary)
{
    if (summary->withheld) {
        buf_format(add_field(self, PART_WITHHELD, "Withheld"),
                   "the text of %" PRIu64 " record%s, first that of record %" PRIu64,
                   summary->withheld, plural(summary->withheld), summary->first_withheld);
        add_warning(self, "has the text of %" PRIu64 " record%s withheld", summary->withheld,
                    plural(summary->withheld));
    }
    if (summary->changes_unknown)
        add_warning(self, "could not record its changes, so it covers no file");
}

static void list_next(struct log_builder *self, const char *title, size_t *count)
{
    if (*count < MAX_LISTED) {
        buf_add_str(&self->text, *count ? ", " : title);
        move_quote(&self->text, &self->foreign);
    } else if (*count == MAX_LISTED) {
        buf_add_str(&self->text, " and more");
    }
    buf_truncate(&self->foreign, 0);
    ++*count;
}

static void list_grants(struct log_builder *self, const Enclog__Header *header)
{
    size_t grants = 0, secrets = 0, held = 0, logins = 0, files = 0;

    for (size_t i = 0; i < header->n_rules; i++) {
        const Enclog__Rule *rule = header->rules[i];

        if (!is_users_rule(rule) || !is_grant_access(rule->access))
            continue;
        add_rule_text(&self->foreign, rule);
        list_next(self, "; granted ", &grants);
    }
    for (size_t i = 0; i < header->n_secrets; i++) {
        buf_add(&self->foreign, field_span(header->secrets[i]));
        list_next(self, "; could read the secret ", &secrets);
    }
    for (size_t i = 0; i < header->n_credentials; i++) {
        bool is_held = header->credentials[i]->n_hosts;

        buf_add(&self->foreign, field_span(header->credentials[i]->name));
        list_next(self, is_held ? "; had only a stand-in for " : "; could read the login ",
                  is_held ? &held : &logins);
    }
    FOR_EACH(path, &self->summary->secret_files) {
        add_workspace_path(&self->foreign, self->summary, *path);
        list_next(self, "; read the secret file ", &files);
    }
}

static void add_overview(struct log_builder *self)
{
    const struct review *review = self->review;
    const struct summary *summary = self->summary;
    const Enclog__Seal *seal = review->log.seal;

    buf_format(&self->text, "Run %zu, %s, signed by ", self->entry->number,
               verdict_name(review->finding.verdict));
    add_quote(&self->text, review->signer_name);
    buf_add_str(&self->text, ": ");
    add_command_text(&self->foreign, summary);
    shorten_line(&self->foreign, MAX_COMMAND_SHOWN);
    move_quote(&self->text, &self->foreign);
    buf_format(&self->text, ", %s", time_short(self->header->started).text);
    if (seal) {
        buf_add_str(&self->text, ", ");
        add_ending(&self->text, seal);
    }
    buf_format(&self->text, "; %" PRIu64 " program%s started, %" PRIu64 " refusal%s",
               summary->execs, plural(summary->execs), summary->denials.total,
               plural(summary->denials.total));
    list_grants(self, self->header);
    buf_add_str(&self->text, "; log ");
    add_quote(&self->text, span_str(review->path));
    add_log_item(self, TOPIC_RUNS, LEVEL_NOTE, 0);
}

/* The order of the calls is that of the data's keys, and of the warnings. */
void add_run(struct log_builder *self)
{
    const Enclog__Header *header = self->header;
    json_t *advisories = advisories_value(self); /* their warnings come first */

    self->run = put(self->entry->data, "run", json_object());
    put(self->run, "id", field_value(header->run_id));
    put(self->run, "format", number_value(header->format));
    add_host(self, header);
    put(self->run, "started", time_value(header->started));
    add_history(self, header);
    add_workspace(self, header);
    add_build(self, self->summary);
    add_debug(self, self->summary);
    add_rules(self, header);
    add_variables(self, header);
    add_secret_files(self, self->summary);
    add_credentials(self);
    add_guarantees(self);
    put(self->run, "advisories", advisories);
    add_command(self, self->summary);
    add_end(self, self->review->log.seal);
    put(self->run, "counts", counts_value(self->summary));
    add_gaps(self, self->summary);
    add_commands(self);
    add_code(self);
    add_hosts(self);
    add_requests(self);
    add_denials(self);
    add_kept_records(self);
    add_overview(self);
}

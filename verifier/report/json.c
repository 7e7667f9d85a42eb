/* --format json. The logs are printed one by one, so the overall verdict comes last. */
#include "audit/ssh.h"
#include "verifier/advisories.h"
#include "verifier/report/json_range.h"
#include "verifier/report/report.h"
#include "verifier/report/values.h"

static bool has_logs;

static json_t *rules_value(const Enclog__Header *header)
{
    json_t *rules = json_array();

    for (size_t i = 0; i < header->n_rules; i++) {
        json_t *rule = json_object();

        put(rule, "access", json_string(access_name(header->rules[i]->access)));
        put(rule, "path", field_value(header->rules[i]->path));
        put(rule, "origin", field_value(header->rules[i]->origin));
        append(rules, rule);
    }
    return rules;
}

static json_t *guarantees_value(const struct review *review)
{
    json_t *held = json_object();

    FOR_EACH_IN_ARRAY(guarantee, guarantees)
        put(held, guarantee->name, json_boolean(summary_assures(&review->summary, guarantee)));
    return held;
}

static json_t *advisories_value(const Enclog__Header *header)
{
    json_t *list = json_array();

    for (const struct advisory *advisory = NULL; (advisory = next_advisory(header, advisory));) {
        json_t *affects = json_array();

        FOR_EACH_MEMBER(name, advisory->affects)
            append(affects, json_string(name->text));
        append(list, json_pack("{s:s, s:s, s:o}", "id", advisory->id, "summary", advisory->summary,
                               "affects", affects));
    }
    return list;
}

static json_t *names_value(const ProtobufCBinaryData *names, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        append(list, field_value(names[i]));
    return list;
}

static json_t *git_value(const Enclog__Git *git)
{
    struct git_id head;

    if (!git)
        return json_null();
    return json_pack("{s:o, s:o, s:b}", "head",
                     id_from_field(git->head, &head) ? id_value(&head) : json_null(), "branch",
                     git->has_branch ? field_value(git->branch) : json_null(), "dirty", git->dirty);
}

static void put_header(json_t *object, const Enclog__Header *header)
{
    put(object, "id", field_value(header->run_id));
    put(object, "format", number_value(header->format));
    put(object, "version", field_value(header->tool_version));
    put(object, "kernel", field_value(header->kernel));
    put(object, "abi", number_value(header->landlock_abi));
    put(object, "abi_cap",
        header->has_landlock_cap ? number_value(header->landlock_cap) : json_null());
    put(object, "errata", number_value(header->landlock_errata));
    put(object, "uid", number_value(header->uid));
    put(object, "started", time_value(header->started));
    put(object, "workspace", field_value(header->workspace));
    put(object, "home", field_value(header->home));
    put(object, "git", git_value(header->git));
    put(object, "build", json_boolean(header->build));
    put(object, "debug", json_boolean(header->debug));
    put(object, "rules", rules_value(header));
    put(object, "variables", names_value(header->variables, header->n_variables));
    put(object, "secrets", names_value(header->secrets, header->n_secrets));
}

static json_t *pins_value(const struct summary *summary)
{
    json_t *pins = json_array();

    FOR_EACH(pin, &summary->pins) {
        json_t *object = json_object();

        put_pin(object, *pin);
        append(pins, object);
    }
    return pins;
}

static json_t *files_value(const struct summary *summary, enum role role)
{
    json_t *files = json_array();

    FOR_EACH(used, &summary->files) {
        if (!used->times[role])
            continue;
        json_t *object = json_object();

        put_file(object, used->file, role);
        if (role != AS_LIBRARY)
            put(object, "count", number_value(used->times[role]));
        append(files, object);
    }
    return files;
}

static json_t *denials_value(const struct summary *summary)
{
    json_t *denials = json_array();

    FOR_EACH(group, &summary->denials.groups) {
        json_t *object = json_object();

        put(object, "op", json_string(op_name(group->op)));
        put(object, "target", group->withheld ? json_null() : text_value(group->target));
        if (group->to.len)
            put(object, "to", text_value(group->to));
        put(object, "code", group->code.len ? text_value(group->code) : json_null());
        put(object, "reason", text_value(group->reason));
        put(object, "program", path_value(group->program));
        put(object, "concern", json_string(concern_name(group->concern)));
        put(object, "first_seq", number_value(group->first_seq));
        put(object, "count", number_value(group->count));
        append(denials, object);
    }
    return denials;
}

static json_t *hosts_value(const struct summary *summary)
{
    json_t *hosts = json_array();

    FOR_EACH(line, &summary->traffic.hosts) {
        json_t *object = json_object();

        put(object, "host", line->withheld ? json_null() : text_value(line->host));
        put(object, "port", number_value(line->port));
        put(object, "connections", number_value(line->connections));
        put(object, "sent", line->port ? number_value(line->sent) : json_null());
        put(object, "received", line->port ? number_value(line->received) : json_null());
        put(object, "uncounted", number_value(line->uncounted));
        put(object, "large_upload", json_boolean(is_large_upload(line)));
        append(hosts, object);
    }
    return hosts;
}

static json_t *protected_value(const struct summary *summary)
{
    json_t *changes = json_array();

    FOR_EACH(change, &summary->protected) {
        json_t *object = json_object();

        put_protected(object, change);
        append(changes, object);
    }
    return changes;
}

static json_t *flagged_value(const struct summary *summary)
{
    json_t *changes = json_array();

    FOR_EACH(change, &summary->flagged) {
        json_t *object = json_object();

        put_flagged(object, change);
        append(changes, object);
    }
    return changes;
}

static json_t *counts_value(const struct summary *summary)
{
    json_t *counts = json_object();

    put(counts, "records", number_value(summary->events));
    put(counts, "execs", number_value(summary->execs));
    put(counts, "connections", number_value(summary->traffic.total.connections));
    put(counts, "denials", number_value(summary->denials.total));
    put(counts, "ungrouped_denials", number_value(summary->denials.ungrouped));
    put(counts, "protected", number_value(summary->protected_changes + summary->tracked_changes));
    put(counts, "flagged", number_value(summary->flagged_changes));
    put(counts, "changes", number_value(summary->changes));
    put(counts, "skipped", number_value(summary->skipped + summary->changes_unknown));
    put(counts, "handovers", number_value(summary->handovers));
    put(counts, "unconfirmed", number_value(summary->unconfirmed));
    put(counts, "withheld", number_value(summary->withheld));
    return counts;
}

static json_t *run_value(const struct review *review)
{
    const struct summary *summary = &review->summary;
    const Enclog__Seal *seal = review->log.seal;
    json_t *run = json_object();

    put_header(run, review->log.header);
    put(run, "guarantees", guarantees_value(review));
    put(run, "advisories", advisories_value(review->log.header));
    put(run, "command", summary->command.len ? argv_value(summary->command) : json_null());
    put(run, "ended", seal ? time_value(review->log.header->started + seal->time) : json_null());
    if (seal)
        put_exit(run, seal->command);
    put(run, "counts", counts_value(summary));
    put(run, "pins", pins_value(summary));
    put(run, "programs", files_value(summary, AS_PROGRAM));
    put(run, "libraries", files_value(summary, AS_LIBRARY));
    put(run, "scripts", files_value(summary, AS_SCRIPT));
    put(run, "hosts", hosts_value(summary));
    put(run, "denials", denials_value(summary));
    put(run, "protected", protected_value(summary));
    put(run, "flagged", flagged_value(summary));
    return run;
}

static void put_signer(json_t *object, const struct review *review)
{
    AUTO_BUF struct buf fingerprint = {0}, line = {0};

    put(object, "signer",
        review_is_authentic(review) ? text_value(review->signer->principals) : json_null());
    if (!review->log.header)
        return;
    ssh_add_fingerprint(&fingerprint, review->log.signer);
    put(object, "key", text_value(buf_span(&fingerprint)));
    if (review->revoked)
        put(object, "revoked", json_true());
    if (!review_offers_trust(review))
        return;
    ssh_add_signer_line(&line, field_span(review->log.header->principal), review->log.signer);
    put(object, "signers_line", text_value(buf_span(&line)));
}

static void print_log(const struct review *review, size_t index)
{
    const struct finding *finding = &review->finding;
    json_t *object = json_object();

    put(object, "path", text_value(span_str(review->path)));
    put(object, "verdict", json_string(verdict_name(finding->verdict)));
    if (finding->verdict != VERDICT_VERIFIED)
        put(object, "reason", text_value(span_str(finding->reason)));
    if (finding->record)
        put(object, "record", number_value(finding->record));
    put_signer(object, review);
    put(object, "failed", failures_value(&review->failed));
    if (review_is_authentic(review))
        put(object, "run", run_value(review));
    fputs(index ? ",\n" : "{\"logs\":[\n", stdout);
    has_logs = true;
    print_value(object);
}

static void close_logs(void)
{
    fputs(has_logs ? "\n]," : "{\"logs\":[],", stdout);
}

static json_t *warnings_value(const struct requirements *requirements)
{
    json_t *list = json_array();

    FOR_EACH(warning, &requirements->warnings)
        append(list, text_value(span_str(*warning)));
    return list;
}

static void print_end(const struct outcome *outcome)
{
    close_logs();
    if (outcome->proposal)
        print_range_fields(outcome);
    fputs("\"warnings\":", stdout);
    print_value(warnings_value(&outcome->terms->requirements));
    fputs(",\"failed\":", stdout);
    print_value(failures_value(&outcome->failed));
    printf(",\"verdict\":\"%s\"}\n", verdict_name(outcome->verdict));
}

static void print_failure(const char *reason)
{
    close_logs();
    printf("\"verdict\":\"%s\",\"reason\":", verdict_name(VERDICT_UNREADABLE));
    print_value(text_value(span_str(reason)));
    puts("}");
}

const struct report json_report = {
    .name = "json",
    .log = print_log,
    .end = print_end,
    .failure = print_failure,
};

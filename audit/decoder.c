#include "audit/decoder.h"

#include <inttypes.h>
#include <stdlib.h>

#include "audit/merkle.h"
#include "common/clock.h"

#define NOT_UNDERSTOOD "holds something that this version does not know; upgrade Enclos"

static bool fail(struct decoder *decoder, enum verdict verdict, const char *why)
{
    if (!decoder->events)
        return found(&decoder->finding, verdict, 0, "the header %s", why);
    return found(&decoder->finding, verdict, decoder->events, "record %" PRIu64 " %s",
                 decoder->events, why);
}

static bool not_understood(struct decoder *decoder)
{
    return fail(decoder, VERDICT_UNREADABLE, NOT_UNDERSTOOD);
}

static bool is_label(ProtobufCBinaryData field)
{
    return field.len <= MAX_LABEL_SIZE && !span_has(field_span(field), '\0');
}

/* One spelling per path, so that "/usr" and "../home/x" cannot pass for a file in /usr. */
static bool is_plain_relative_path(struct span path)
{
    if (!path.len || path.len > MAX_PATH_SIZE || span_has(path, '\0') ||
        path.data[path.len - 1] == '/')
        return false;
    for (struct span name; span_take_until(&path, '/', &name);)
        if (!name.len || span_is(name, ".") || span_is(name, ".."))
            return false;
    return true;
}

static bool add_pin(struct decoder *decoder, const Enclog__Pin *stated)
{
    struct span path = field_span(stated->path);
    struct digest root;

    if (!span_skip(&path, SPAN_LITERAL("/")) || !is_plain_relative_path(path) ||
        !digest_parse(field_span(stated->root), &root))
        return not_understood(decoder);
    struct log_pin *pin = arena_alloc(&decoder->memory, sizeof(*pin));

    *pin = (struct log_pin){(uint32_t)decoder->pins.len,
                            arena_span(&decoder->memory, field_span(stated->path)), root,
                            stated->leaves};
    VEC_PUSH(&decoder->pins, pin);
    return true;
}

static bool is_git_state(const Enclog__Git *git)
{
    struct git_id head;

    return (!git->has_head || id_from_field(git->head, &head)) &&
           !span_has(field_span(git->branch), '\0');
}

static bool has_fit_history(const Enclog__Header *header)
{
    const Enclog__Previous *previous = header->previous;
    const Enclog__Witness *witness = header->witness;
    struct git_id id;

    if (previous && (!is_label(previous->run_id) || previous->started >= END_OF_TIME ||
                     (previous->has_head && !id_from_field(previous->head, &id))))
        return false;
    if (witness && (witness->key.len != EPOCH_KEY_SIZE || !id_from_field(witness->commit, &id)))
        return false;
    return header->format > 1 || (!previous && !witness);
}

bool decoder_add_header(struct decoder *decoder, uint8_t format, struct span body)
{
    const Enclog__Header *header =
        message_decode(&enclog__header__descriptor, body, &decoder->memory);

    if (!header || header->format != format || header->started >= END_OF_TIME ||
        header->run_key.len != EPOCH_KEY_SIZE || header->n_pins > MAX_PINS ||
        !is_label(header->run_id) || !is_label(header->tool_version) || !is_label(header->kernel) ||
        ((header->has_own_directory || header->n_credentials) && format == 1) ||
        (header->git && !is_git_state(header->git)) || !has_fit_history(header))
        return not_understood(decoder);
    for (size_t i = 0; i < header->n_pins; i++)
        if (!add_pin(decoder, header->pins[i]))
            return false;
    for (size_t i = 0; i < header->n_rules; i++)
        if (format == 1 && header->rules[i]->access >= ENCLOG__ACCESS__HIDE)
            return not_understood(decoder);
    decoder->header = header;
    return true;
}

static bool is_well_formed(const Enclog__File *file)
{
    struct span path = field_span(file->path);

    if (file->has_executable != file->has_pin || file->has_leaf != file->has_pin ||
        file->has_proof != file->has_pin)
        return false;
    if (file->has_pin)
        return is_plain_relative_path(path);
    return span_starts(path, SPAN_LITERAL("/")) && path.len <= MAX_UNPINNED_PATH_SIZE &&
           !span_has(path, '\0');
}

static bool prove_pinned(struct decoder *decoder, const Enclog__File *stated, struct log_file *file)
{
    const struct log_pin *pin =
        stated->pin < decoder->pins.len ? decoder->pins.at[stated->pin] : NULL;
    struct digest leaf =
        merkle_leaf(stated->executable ? LEAF_EXECUTABLE : LEAF_FILE, &file->sha256, file->path);

    if (!pin ||
        !merkle_verify(&pin->root, pin->leaves, stated->leaf, &leaf, field_span(stated->proof)))
        return fail(decoder, VERDICT_ALTERED, "does not prove that its file is in a pin");
    file->pin = pin;
    return true;
}

static bool add_file(struct decoder *decoder, const Enclog__File *stated)
{
    struct log_file *file = arena_alloc(&decoder->memory, sizeof(*file));

    *file = (struct log_file){.number = (uint32_t)decoder->files.len};
    if (!digest_parse(field_span(stated->sha256), &file->sha256) || !is_well_formed(stated))
        return not_understood(decoder);
    file->path = arena_span(&decoder->memory, field_span(stated->path));
    if (stated->has_pin && !prove_pinned(decoder, stated, file))
        return false;
    VEC_PUSH(&decoder->files, file);
    return true;
}

static bool use_file(struct decoder *decoder, uint32_t number, const Enclog__File *first_use,
                     const struct log_file **file)
{
    if (first_use && number != decoder->files.len)
        return fail(decoder, VERDICT_ALTERED, "gives its file the wrong number");
    if (first_use && !add_file(decoder, first_use))
        return false;
    if (number >= decoder->files.len)
        return fail(decoder, VERDICT_ALTERED, "names a file that no earlier record defines");
    *file = decoder->files.at[number];
    return true;
}

static bool use_code(struct decoder *decoder, uint32_t number, const Enclog__File *first_use,
                     struct event *event)
{
    if (!use_file(decoder, number, first_use, &event->program))
        return false;
    return event->program->pin || decoder->header->build ||
           fail(decoder, VERDICT_ALTERED,
                "has unpinned code, though the header does not say build");
}

static bool check_handover(struct decoder *decoder, struct event *event)
{
    (void)event;
    return decoder->header->debug ||
           fail(decoder, VERDICT_ALTERED, "has a debugger, though the header does not say debug");
}

static bool check_exec(struct decoder *decoder, struct event *event)
{
    const Enclog__Exec *exec = event->body->exec;

    if (exec->n_scripts > MAX_SCRIPTS ||
        (decoder->header->format == 1 &&
         (exec->has_ancestor || exec->has_name_at || exec->has_name_is_pinned)) ||
        (event->text && !span_ends(field_span(event->text->argv), SPAN_LITERAL("\0"))))
        return not_understood(decoder);
    if (!use_code(decoder, exec->file, exec->first_use, event))
        return false;
    for (size_t i = 0; i < exec->n_scripts; i++)
        if (!use_file(decoder, exec->scripts[i]->file, exec->scripts[i]->first_use,
                      &event->scripts[i]))
            return false;
    return !exec->unconfirmed || check_handover(decoder, event);
}

static bool check_load(struct decoder *decoder, struct event *event)
{
    return use_code(decoder, event->body->load->file, event->body->load->first_use, event);
}

static bool check_exit(struct decoder *decoder, struct event *event)
{
    return event->body->exit->how_case != ENCLOG__EXIT__HOW__NOT_SET || not_understood(decoder);
}

static bool is_code(ProtobufCBinaryData field)
{
    for (size_t i = 0; i < field.len; i++)
        if ((field.data[i] < 'a' || field.data[i] > 'z') && field.data[i] != '_')
            return false;
    return field.len && is_label(field);
}

static bool check_deny(struct decoder *decoder, struct event *event)
{
    const Enclog__Deny *deny = event->body->deny;

    if (!is_label(deny->reason) ||
        (deny->has_code && (decoder->header->format == 1 || !is_code(deny->code))))
        return not_understood(decoder);
    return !deny->has_program || use_code(decoder, deny->program, NULL, event);
}

static bool check_connect(struct decoder *decoder, struct event *event)
{
    return event->body->connect->port <= UINT16_MAX || not_understood(decoder);
}

static bool check_disconnect(struct decoder *decoder, struct event *event)
{
    return event->body->disconnect->port <= UINT16_MAX || not_understood(decoder);
}

static bool check_grant(struct decoder *decoder, struct event *event)
{
    return event->body->grant->port <= UINT16_MAX || not_understood(decoder);
}

static bool check_request(struct decoder *decoder, struct event *event)
{
    const Enclog__Request *request = event->body->request;

    return (request->port <= UINT16_MAX && request->status <= MAX_HTTP_STATUS &&
            is_label(request->credential)) ||
           not_understood(decoder);
}

static bool name_authors(struct decoder *decoder, struct event *event)
{
    const Enclog__Change *change = event->body->change;
    struct author *authors =
        arena_alloc(decoder->event_memory, change->n_writers * sizeof(*authors));

    for (size_t i = 0; i < change->n_writers; i++) {
        const Enclog__Writer *writer = change->writers[i];

        authors[i].script = NULL;
        if (!use_file(decoder, writer->program, NULL, &authors[i].program) ||
            (writer->has_script && !use_file(decoder, writer->script, NULL, &authors[i].script)))
            return false;
    }
    event->authors = authors;
    return true;
}

static bool check_change(struct decoder *decoder, struct event *event)
{
    const Enclog__Change *change = event->body->change;
    uint32_t format = decoder->header->format;

    if (event->text)
        event->change = change_from_record(change, event->text, format, decoder->event_memory);
    if ((event->text && !event->change) || change->n_writers > MAX_WRITERS ||
        (format == 1 && (change->n_writers || change->has_by_git)) ||
        (change->by_run ? change->has_by_git : change->n_writers > 0))
        return not_understood(decoder);
    return name_authors(decoder, event);
}

static bool check_skipped(struct decoder *decoder, struct event *event)
{
    return is_label(event->body->skipped->reason) || not_understood(decoder);
}

static bool check_flagged(struct decoder *decoder, struct event *event)
{
    return is_label(event->body->flagged->kind) || not_understood(decoder);
}

static bool check_secret_read(struct decoder *decoder, struct event *event)
{
    const Enclog__SecretRead *read = event->body->secret_read;

    return !read->has_program || use_code(decoder, read->program, NULL, event);
}

static bool check_pin(struct decoder *decoder, struct event *event)
{
    if (!add_pin(decoder, event->body->pin))
        return false;
    event->pin = decoder->pins.at[decoder->pins.len - 1];
    for (size_t i = 0; i < decoder->header->n_pins; i++)
        if (span_equal(decoder->pins.at[i]->path, event->pin->path))
            return true;
    if (is_own_pin(decoder->header, event->pin))
        return true;
    return fail(decoder, VERDICT_ALTERED, "pins a directory that the header does not");
}

/* The fields of a Text. */
enum {
    ARGV = 1 << 0,
    CWD = 1 << 1,
    TARGET = 1 << 2,
    TO = 1 << 3,
    KEY = 1 << 4,
    VERSIONS = 1 << 5,
};

static const struct kind {
    Enclog__Event__KindCase id;
    uint32_t since; /* the first format that has it */
    bool has_pid;
    int required, optional; /* fields of its text; with none required, it has no text */
    bool (*check)(struct decoder *decoder, struct event *event); /* or NULL */
} kinds[] = {
    {ENCLOG__EVENT__KIND_EXEC, 1, true, ARGV | CWD, 0, check_exec},
    {ENCLOG__EVENT__KIND_EXIT, 1, true, 0, 0, check_exit},
    {ENCLOG__EVENT__KIND_DENY, 1, true, TARGET, TO, check_deny},
    {ENCLOG__EVENT__KIND_PIN, 1, false, 0, 0, check_pin},
    {ENCLOG__EVENT__KIND_LOAD, 1, true, 0, 0, check_load},
    {ENCLOG__EVENT__KIND_HANDOVER, 1, true, 0, 0, check_handover},
    {ENCLOG__EVENT__KIND_PROTECTED, 1, false, TARGET, KEY, NULL},
    {ENCLOG__EVENT__KIND_CONNECT, 1, true, TARGET | TO, 0, check_connect},
    {ENCLOG__EVENT__KIND_DISCONNECT, 1, true, TARGET, 0, check_disconnect},
    {ENCLOG__EVENT__KIND_CHANGE, 1, false, TARGET | VERSIONS, KEY | TO, check_change},
    {ENCLOG__EVENT__KIND_SKIPPED, 1, false, TARGET, KEY, check_skipped},
    {ENCLOG__EVENT__KIND_FLAGGED, 2, false, TARGET, 0, check_flagged},
    {ENCLOG__EVENT__KIND_GRANT, 2, false, TARGET, 0, check_grant},
    {ENCLOG__EVENT__KIND_SECRET_READ, 2, true, TARGET, 0, check_secret_read},
    {ENCLOG__EVENT__KIND_REQUEST, 2, true, TARGET | TO | KEY, 0, check_request},
};

static const struct kind *kind_of(const Enclog__Event *body, uint32_t format)
{
    FOR_EACH_IN_ARRAY(kind, kinds)
        if (body->kind_case == kind->id && format >= kind->since &&
            body->has_pid == kind->has_pid && body->has_commitment == (kind->required != 0) &&
            body->commitment.len == (kind->required ? DIGEST_SIZE : 0))
            return kind;
    return NULL;
}

static int fields_of(const Enclog__Text *text)
{
    return (text->has_argv ? ARGV : 0) | (text->has_cwd ? CWD : 0) |
           (text->has_target ? TARGET : 0) | (text->has_to ? TO : 0) | (text->has_key ? KEY : 0) |
           (text->versions ? VERSIONS : 0);
}

static bool open_text(struct decoder *decoder, const struct kind *kind, struct span opening,
                      struct event *event)
{
    struct digest commitment = opening_commitment(opening);
    struct span salt;

    if (!span_equal(SPAN_OF(commitment), field_span(event->body->commitment)))
        return fail(decoder, VERDICT_ALTERED, "has text that is not the text that was signed");
    if (span_take(&opening, SALT_SIZE, &salt))
        event->text = message_decode(&enclog__text__descriptor, opening, decoder->event_memory);
    if (!event->text || (fields_of(event->text) & ~kind->optional) != kind->required)
        return not_understood(decoder);
    return true;
}

static bool is_possible_time(const struct decoder *decoder, uint64_t time)
{
    return time >= decoder->time && time < END_OF_TIME - decoder->header->started;
}

bool decoder_add_event(struct decoder *decoder, const struct frame *frame, struct arena *arena,
                       struct event *event)
{
    const Enclog__Event *body = message_decode(&enclog__event__descriptor, frame->body, arena);
    const struct kind *kind = body ? kind_of(body, decoder->header->format) : NULL;

    decoder->events++;
    decoder->event_memory = arena;
    if (!kind)
        return not_understood(decoder);
    if (!is_possible_time(decoder, body->time))
        return fail(decoder, VERDICT_ALTERED, "has an impossible time");
    decoder->time = body->time;
    *event = (struct event){
        .seq = decoder->events,
        .time = decoder->header->started + body->time,
        .body = body,
    };
    if (frame->opening.len && !open_text(decoder, kind, frame->opening, event))
        return false;
    return !kind->check || kind->check(decoder, event);
}

static bool is_work_tree(const struct decoder *decoder, const Enclog__WorkTree *tree)
{
    return decoder->header->format > 1 && tree->content.len == DIGEST_SIZE &&
           tree->n_extra_files <= MAX_PERIODS;
}

bool decoder_add_seal(struct decoder *decoder, struct span payload)
{
    const Enclog__Seal *seal = message_decode(&enclog__seal__descriptor, payload, &decoder->memory);

    if (!seal || seal->command->how_case == ENCLOG__EXIT__HOW__NOT_SET ||
        (seal->work_tree && !is_work_tree(decoder, seal->work_tree)))
        return found(&decoder->finding, VERDICT_UNREADABLE, 0, "the seal " NOT_UNDERSTOOD);
    if (seal->events != decoder->events || !is_possible_time(decoder, seal->time))
        return found(&decoder->finding, VERDICT_ALTERED, decoder->events + 1,
                     "the seal does not match the records before it");
    decoder->seal = seal;
    return true;
}

void decoder_free(struct decoder *decoder)
{
    free(decoder->pins.at);
    free(decoder->files.at);
    arena_free(&decoder->memory);
}

/*
 * An agent asks for a renewal with its stand-in. Under the store's lock, the proxy either hands it
 * the result of another run's renewal, or asks the server and stores the new tokens. It writes that
 * request itself, so that no run can spend the refresh token on a narrower or an unreadable answer.
 */
#include <pthread.h>
#include <sys/file.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "launcher/held/login_store.h"
#include "launcher/held/tokens.h"
#include "launcher/net/grant_form.h"
#include "launcher/net/inspect.h"

#define MAX_RENEWAL_SIZE (64 * KIB)

struct renewal {
    struct exchange *exchange;
    const struct credential *login;
    struct grant_form form;
    json_t *file, *renewals;
    unsigned status; /* of the answer, which is then in `text` */
    struct buf text;
};

static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;
/* By login: the generation that this run has been told of or has seen refused, if not the launch's.
 */
static json_t *known;

static void set_known(const struct credential *login, json_t *file)
{
    pthread_mutex_lock(&known_lock);
    known = known ?: json_object();
    json_object_set_new(known, login->name, json_string(tokens_generation(file, login).text));
    pthread_mutex_unlock(&known_lock);
}

static bool is_known(const struct credential *login, json_t *file)
{
    pthread_mutex_lock(&known_lock);
    bool is_same =
        strcmp(json_string_value(json_object_get(known, login->name)) ?: login->generation ?: "",
               tokens_generation(file, login).text) == 0;

    pthread_mutex_unlock(&known_lock);
    return is_same;
}

void renew_note_refusal(const struct exchange *self)
{
    const struct credential *used = self->screening.used;

    if (used && used->file)
        set_known(used, json_object_get(self->logins, used->file));
}

static bool read_body(struct inspection *on, struct stream *from, struct body body,
                      uint64_t deadline, struct buf *out)
{
    do {
        struct span input = stream_input(from), data;

        while (body_take(&body, &input, &data))
            buf_add(out, data);
        stream_keep(from, input);
    } while (body.state != BODY_DONE && body.state != BODY_MALFORMED && !from->has_ended &&
             out->len <= MAX_RENEWAL_SIZE && streams_wait(&on->client, &on->server, -1, deadline));
    return out->len <= MAX_RENEWAL_SIZE &&
           (body.state == BODY_DONE || (body.ends_with_stream && from->has_ended));
}

static bool read_answer(struct renewal *self, uint64_t deadline)
{
    struct inspection *on = self->exchange->on;
    struct http_answer answer = {0};

    while (answer.status < 200) {
        struct span input = stream_input(&on->server), head;
        bool is_whole = http_take_head(&input, &head);

        if (is_whole
                ? !http_parse_answer(head, &answer)
                : on->server.has_ended || !streams_wait(&on->client, &on->server, -1, deadline))
            return false;
        stream_keep(&on->server, is_whole ? input : stream_input(&on->server));
    }
    self->status = answer.status;
    return read_body(on, &on->server, body_of_answer(&answer, SPAN_LITERAL("POST")), deadline,
                     &self->text);
}

static void send_request(struct renewal *self)
{
    struct exchange *exchange = self->exchange;
    struct http_request request = {SPAN_LITERAL("POST"), buf_span(&exchange->screening.path),
                                   SPAN_LITERAL("HTTP/1.1"),
                                   .endpoint = exchange->request.endpoint};
    AUTO_BUF struct buf head = {0}, body = {0};
    struct span fields = exchange->request.fields;

    grant_form_add(&body, &self->form, token_in(self->file, self->login, FIELD_REFRESH));
    add_request_start(&head, &request, exchange->screening.is_encrypted);
    for (struct http_field field; http_take_field(&fields, &field);)
        if (http_field_is_among(&field, "user-agent originator"))
            http_add_field(&head, field);
    buf_format(&head,
               "Accept: application/json\r\nAccept-Encoding: identity\r\nContent-Type: %s\r\n"
               "Content-Length: %zu\r\n\r\n%s",
               grant_form_type(&self->form), body.len, buf_str(&body));
    stream_write(&exchange->on->server, buf_span(&head));
}

static void set_answer(struct renewal *self, json_t *answer)
{
    AUTO_FREE char *text = json_dumps(answer, JSON_COMPACT);

    buf_truncate(&self->text, 0);
    buf_add_str(&self->text, text ?: "");
    self->status = 200;
    set_known(self->login, self->file);
}

static json_int_t seconds_now(void)
{
    return (json_int_t)(clock_micros(CLOCK_REALTIME) / MICROS_PER_SECOND);
}

/* Fails unless another run has renewed the login since this one last knew it, and that still holds.
 */
static bool answer_from_store(struct renewal *self)
{
    json_t *last = json_object_get(self->renewals, self->login->name);
    json_t *answer = json_object_get(last, "answer"),
           *lifetime = json_object_get(answer, "expires_in");
    double left = json_number_value(lifetime) + json_number_value(json_object_get(last, "at")) -
                  (double)seconds_now();

    if (!answer || is_known(self->login, self->file) ||
        (lifetime && !(left >= 1 && left < INT32_MAX)))
        return false;
    if (lifetime)
        json_object_set_new(answer, "expires_in", json_integer((json_int_t)left));
    set_answer(self, answer);
    return true;
}

static bool keep_tokens(struct renewal *self, const char *renewals)
{
    AUTO_JSON json_t *answer = login_parse(buf_span(&self->text));
    const struct credential *login = self->login;

    if (!tokens_renew(self->file, login, answer, clock_micros(CLOCK_REALTIME)))
        return exchange_fail(self->exchange, 502, "the server's answer to a renewal has no token");
    json_object_set_new(self->renewals, login->name,
                        json_pack("{s:O, s:I}", "answer", answer, "at", seconds_now()));
    int error = login_save(login->file, self->file) ?: login_save(renewals, self->renewals);

    if (error)
        return exchange_fail(self->exchange, 500, "cannot store the renewed login: %s",
                             strerror(-error));
    FOR_EACH_IN_ARRAY(kind, token_kinds)
        if (token_in(self->file, login, kind->field))
            echo_mask_add(&self->exchange->screening.mask,
                          token_in(self->file, login, kind->field));
    set_answer(self, answer);
    return true;
}

static bool ask_server(struct renewal *self, const char *renewals)
{
    /* A full disk must show before the token is spent. */
    int error = login_save(self->login->file, self->file);

    if (error)
        return exchange_fail(self->exchange, 500, "cannot store a renewed login: %s",
                             strerror(-error));
    send_request(self);
    if (!read_answer(self, deadline_in(SERVER_TIMEOUT_MS)))
        return exchange_fail_on_answer(self->exchange);
    return self->status / 100 != 2 || keep_tokens(self, renewals);
}

/* Nothing in here waits for the run, or ends the proxy. */
static bool renew_locked(struct renewal *self)
{
    struct slot *slot = self->exchange->on->session->relay->slot;
    AUTO_FREE char *renewals = xformat("%s" RENEWALS_SUFFIX, self->login->file);
    AUTO_CLOSE int lock = login_lock(self->login->file, LOCK_EX);

    self->file = login_load(self->login->file);
    self->renewals = login_load(renewals) ?: json_object();
    if (lock < 0)
        return exchange_fail(self->exchange, 500, "cannot lock the login: %s", strerror(-lock));
    if (!token_in(self->file, self->login, FIELD_REFRESH))
        return exchange_fail(self->exchange, 401, "the login has been removed; log in again");
    proxy_delay_exit(slot, true);
    bool has_answer = answer_from_store(self) || ask_server(self, renewals);

    proxy_delay_exit(slot, false);
    return has_answer;
}

static void tell_client(struct renewal *self)
{
    AUTO_BUF struct buf answer = {0};
    AUTO_FREE char *advice =
        xformat("Enclos: the server did not renew the login; if it has expired, "
                "run 'enclos logout %s' outside, and log in again",
                self->login->profile ?: "PROFILE");

    buf_format(&answer,
               "HTTP/1.1 %u %s\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n"
               "Connection: close\r\n\r\n",
               self->status, self->status == 200 ? "OK" : advice, self->text.len);
    echo_mask_feed(&self->exchange->screening.mask, buf_span(&self->text), true, &answer);
    stream_write(&self->exchange->on->client, buf_span(&answer));
}

static void renew(struct renewal *self)
{
    struct exchange *exchange = self->exchange;

    exchange_report_request(exchange);
    bool has_answer = renew_locked(self);

    if (self->status)
        exchange_report_status(exchange, self->status);
    if (has_answer)
        tell_client(self);
}

/* The run in which the user logged in may still have the token itself. */
static bool asks_for_renewal(struct renewal *self, struct span body)
{
    AUTO_FREE char *stand_in = login_stand_in(self->login, FIELD_REFRESH);
    json_t *file = json_object_get(self->exchange->logins, self->login->file);

    if (grant_form_parse(body, stand_in, &self->form))
        return true;
    grant_form_free(&self->form);
    return grant_form_parse(body, token_in(file, self->login, FIELD_REFRESH), &self->form);
}

bool exchange_renew(struct exchange *exchange)
{
    struct renewal self = {exchange, .login = exchange->renews};
    AUTO_BUF struct buf body = {0};

    if (!exchange->screening.is_private)
        exchange_refuse(exchange, REASON_CREDENTIAL_IN_CLEAR);
    else if (!read_body(exchange->on, &exchange->on->client, body_of_request(&exchange->request),
                        NEVER, &body))
        exchange_refuse(exchange, REASON_MALFORMED_REQUEST);
    else if (!asks_for_renewal(&self, buf_span(&body)))
        exchange_refuse(exchange, REASON_OTHER_LOGIN);
    else
        renew(&self);
    grant_form_free(&self.form);
    json_decref(self.file);
    json_decref(self.renewals);
    buf_free(&self.text);
    return false;
}

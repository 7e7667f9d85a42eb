#include "audit/sshtoken.h"

#include "audit/digest.h"
#include "audit/ssh.h"
#include "common/cleanup.h"

#define TOKEN_STATE_SIZE 5 /* a security key's flags, then its counter */
#define FLAG_CREDENTIAL 0x40
#define FLAG_EXTENSIONS 0x80

/* A browser has the token sign JSON of its own making, whose start holds the message. */
static bool wraps_message(struct span client_data, struct span origin, struct span message)
{
    const int variant = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
    size_t size = sodium_base64_encoded_len(message.len, variant);
    AUTO_FREE char *challenge = xcalloc(size, 1);
    AUTO_BUF struct buf start = {0};

    sodium_bin2base64(challenge, size, message.data, message.len, variant);
    buf_format(&start, "{\"type\":\"webauthn.get\",\"challenge\":\"%s\",\"origin\":\"", challenge);
    buf_add(&start, origin);
    buf_add_byte(&start, '"');
    return !span_has(origin, '"') && !span_has(origin, '\0') &&
           span_starts(client_data, buf_span(&start));
}

bool add_token_message(struct buf *out, struct token_signature signature, struct span message)
{
    struct span in = signature.trailer, state, origin, client_data = message, extensions = {0};

    if (!span_take(&in, TOKEN_STATE_SIZE, &state))
        return false;
    if (signature.webauthn &&
        !(ssh_take_string(&in, &origin) && ssh_take_string(&in, &client_data) &&
          ssh_take_string(&in, &extensions) && wraps_message(client_data, origin, message) &&
          (state.data[0] & (FLAG_CREDENTIAL | FLAG_EXTENSIONS)) ==
              (extensions.len ? FLAG_EXTENSIONS : 0)))
        return false;
    struct digest application = DIGEST(signature.application), content = DIGEST(client_data);

    buf_add(out, SPAN_OF(application));
    buf_add(out, state);
    buf_add(out, extensions);
    buf_add(out, SPAN_OF(content));
    return in.len == 0;
}

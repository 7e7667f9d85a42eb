#include "audit/ssh.h"

#include <ctype.h>

#include "audit/digest.h"
#include "audit/sshcert.h"

#define MAX_PRINCIPAL 254

void ssh_add_string(struct buf *out, struct span bytes)
{
    buf_add_be32(out, (uint32_t)bytes.len);
    buf_add(out, bytes);
}

bool ssh_take_string(struct span *in, struct span *out)
{
    uint32_t len;

    return span_take_be32(in, &len) && span_take(in, len, out);
}

bool ssh_take_u64(struct span *in, uint64_t *out)
{
    uint32_t high, low;

    if (!span_take_be32(in, &high) || !span_take_be32(in, &low))
        return false;
    *out = (uint64_t)high << 32 | low;
    return true;
}

void ssh_add_key_of(struct buf *out, const uint8_t secret_key[crypto_sign_SECRETKEYBYTES])
{
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES];

    crypto_sign_ed25519_sk_to_pk(public_key, secret_key);
    ssh_add_string(out, SPAN_LITERAL(SSH_ED25519));
    ssh_add_string(out, SPAN_OF(public_key));
}

struct span ssh_key_type(struct span key)
{
    struct span type;

    return ssh_take_string(&key, &type) ? type : SPAN_LITERAL("");
}

struct digest ssh_fingerprint(struct span key)
{
    AUTO_BUF struct buf plain = {0};

    add_plain_key(&plain, key);
    return DIGEST(buf_span(&plain));
}

void ssh_add_fingerprint(struct buf *out, struct span key)
{
    struct digest hash = ssh_fingerprint(key);

    buf_add_str(out, "SHA256:");
    buf_add_base64(out, SPAN_OF(hash), false);
}

bool ssh_principal_is_plain(struct span principal)
{
    for (size_t i = 0; i < principal.len; i++)
        if (!isalnum(principal.data[i]) && !span_has(SPAN_LITERAL("@._+-"), principal.data[i]))
            return false;
    return principal.len > 0 && principal.len <= MAX_PRINCIPAL;
}

void ssh_add_signer_line(struct buf *out, struct span principal, struct span key)
{
    buf_add(out, ssh_principal_is_plain(principal) ? principal : SPAN_LITERAL("unnamed"));
    buf_add_byte(out, ' ');
    buf_add(out, ssh_key_type(key));
    buf_add_byte(out, ' ');
    buf_add_base64(out, key, true);
}

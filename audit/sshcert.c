#include "audit/sshcert.h"

#include "audit/ssh.h"

#define USER_CERTIFICATE 1
#define HOST_CERTIFICATE 2
#define MAX_PRINCIPALS 256 /* as in OpenSSH */

static const struct {
    const char *name, *key_type;
    int fields;
} types[] = {
    {SSH_ED25519 CERT_SUFFIX, SSH_ED25519, 1},
    {"ssh-rsa" CERT_SUFFIX, "ssh-rsa", 2},
    {"ecdsa-sha2-nistp256" CERT_SUFFIX, "ecdsa-sha2-nistp256", 2},
    {"ecdsa-sha2-nistp384" CERT_SUFFIX, "ecdsa-sha2-nistp384", 2},
    {"ecdsa-sha2-nistp521" CERT_SUFFIX, "ecdsa-sha2-nistp521", 2},
    {"sk-ssh-ed25519" CERT_SUFFIX, "sk-ssh-ed25519@openssh.com", 2},
    {"sk-ecdsa-sha2-nistp256" CERT_SUFFIX, "sk-ecdsa-sha2-nistp256@openssh.com", 3},
};

static bool take_key(struct span *in, struct sshcert *cert)
{
    struct span name, field;

    if (!ssh_take_string(in, &name) || !ssh_take_string(in, &field)) /* a nonce */
        return false;
    FOR_EACH_IN_ARRAY(type, types) {
        if (!span_is(name, type->name))
            continue;
        cert->key_type = type->key_type;
        cert->key_fields = *in;
        for (int i = 0; i < type->fields; i++)
            if (!ssh_take_string(in, &field))
                return false;
        cert->key_fields.len -= in->len;
        return true;
    }
    return false;
}

static bool are_names(struct span list)
{
    struct span name;

    for (int count = 0; list.len; count++)
        if (count == MAX_PRINCIPALS || !ssh_take_string(&list, &name) || span_has(name, '\0'))
            return false;
    return true;
}

/* They limit logins. As in ssh-keygen -Y verify, none of them limits signing. */
static bool take_options(struct span *in)
{
    struct span list, name, value;

    if (!ssh_take_string(in, &list))
        return false;
    while (list.len)
        if (!ssh_take_string(&list, &name) || !ssh_take_string(&list, &value))
            return false;
    return true;
}

bool sshcert_parse(struct span bytes, struct sshcert *cert)
{
    struct span in = bytes, reserved;
    uint32_t kind;

    if (!take_key(&in, cert) || !ssh_take_u64(&in, &cert->serial) || !span_take_be32(&in, &kind) ||
        !ssh_take_string(&in, &cert->id) || !ssh_take_string(&in, &cert->principals) ||
        !ssh_take_u64(&in, &cert->valid_after) || !ssh_take_u64(&in, &cert->valid_before))
        return false;
    for (int critical = 0; critical < 2; critical++)
        if (!take_options(&in))
            return false;
    if (!ssh_take_string(&in, &reserved) || !ssh_take_string(&in, &cert->authority))
        return false;
    cert->is_for_user = kind == USER_CERTIFICATE;
    cert->signed_part = span_head(bytes, bytes.len - in.len);
    return ssh_take_string(&in, &cert->signature) && !in.len && are_names(cert->principals) &&
           !span_has(cert->id, '\0') && (cert->is_for_user || kind == HOST_CERTIFICATE);
}

void add_plain_key(struct buf *out, struct span key)
{
    struct sshcert cert;
    bool is_certificate = sshcert_parse(key, &cert);

    if (is_certificate)
        ssh_add_string(out, span_str(cert.key_type));
    buf_add(out, is_certificate ? cert.key_fields : key);
}

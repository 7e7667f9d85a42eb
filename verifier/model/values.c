#include "verifier/model/values.h"

#include "common/clock.h"
#include "common/diag.h"
#include "common/escape.h"
#include "verifier/model/quote.h"

json_t *put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value))
        die_out_of_memory();
    return value;
}

json_t *append(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value))
        die_out_of_memory();
    return value;
}

void print_value(json_t *value)
{
    if (json_dumpf(value, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY))
        die("cannot write to standard output: %m");
    json_decref(value);
}

json_t *text_value(struct span text)
{
    AUTO_BUF struct buf escaped = {0};

    escape_to_utf8(&escaped, text);
    return json_stringn(buf_str(&escaped), escaped.len);
}

json_t *styled_value(const char *text)
{
    AUTO_BUF struct buf styled = {0};

    add_styled(&styled, text, &cautious_style);
    return json_string(buf_str(&styled));
}

json_t *field_value(ProtobufCBinaryData field)
{
    return text_value(field_span(field));
}

json_t *number_value(uint64_t number)
{
    return number <= INT64_MAX ? json_integer((json_int_t)number) : json_real((double)number);
}

json_t *time_value(uint64_t micros)
{
    return json_string(time_exact(micros).text);
}

json_t *path_value(const struct log_file *file)
{
    AUTO_BUF struct buf path = {0};

    if (!file)
        return json_null();
    add_file_path(&path, file);
    return text_value(buf_span(&path));
}

json_t *argv_value(struct span argv)
{
    json_t *array = json_array();

    for (struct span argument; span_take_until(&argv, '\0', &argument);)
        append(array, text_value(argument));
    return array;
}

static json_t *root_value(const struct log_pin *pin)
{
    return json_sprintf("sha256:%s", digest_hex(&pin->root).text);
}

void put_file(json_t *object, const struct log_file *file, enum role role)
{
    const char *otherwise = role == AS_SCRIPT ? "unpinned" : "built";

    put(object, "path", path_value(file));
    put(object, "sha256", json_string(digest_hex(&file->sha256).text));
    put(object, "origin", json_string(file->pin ? "pinned" : otherwise));
    if (!file->pin)
        return;
    put(object, "pin", text_value(file->pin->path));
    put(object, "root", root_value(file->pin));
}

static json_t *file_id_value(const struct log_file *file)
{
    return json_pack("{s:o, s:s}", "path", path_value(file), "sha256",
                     digest_hex(&file->sha256).text);
}

json_t *author_value(const struct author *author)
{
    json_t *object = file_id_value(author->program);

    if (author->script)
        put(object, "script", file_id_value(author->script));
    return object;
}

void put_pin(json_t *object, const struct log_pin *pin)
{
    put(object, "path", text_value(pin->path));
    put(object, "root", root_value(pin));
    put(object, "entries", number_value(pin->leaves));
}

void put_exit(json_t *object, const Enclog__Exit *exit)
{
    if (exit->how_case == ENCLOG__EXIT__HOW_SIGNAL)
        put(object, "signal", number_value(exit->signal));
    else
        put(object, "status", number_value(exit->status));
}

json_t *id_value(const struct git_id *id)
{
    return id->hex[0] ? json_string(id->hex) : json_null();
}

static json_t *mode_value(const struct version *version)
{
    return version->mode ? json_sprintf("%o", version->mode) : json_null();
}

void put_versions(json_t *object, const struct version *before, const struct version *after)
{
    put(object, "old", id_value(&before->id));
    put(object, "new", id_value(&after->id));
    put(object, "old_mode", mode_value(before));
    put(object, "new_mode", mode_value(after));
}

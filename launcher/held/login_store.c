#include "launcher/held/login_store.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/state/places.h"

int login_lock(const char *file, int how)
{
    AUTO_FREE char *path = xformat("%s" LOCK_SUFFIX, file);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, how)) < 0)
        return -errno;
    return take_fd(&fd);
}

json_t *login_parse(struct span text)
{
    AUTO_JSON json_t *value =
        text.len ? json_loadb((const char *)text.data, text.len, 0, NULL) : NULL;

    return json_is_object(value) ? json_incref(value) : NULL;
}

json_t *login_load(const char *file)
{
    AUTO_BUF struct buf text = {0};

    return read_file(AT_FDCWD, file, MAX_LOGIN_SIZE, &text) ? NULL : login_parse(buf_span(&text));
}

int login_save(const char *file, json_t *content)
{
    AUTO_FREE char *directory = path_parent(file), *text = json_dumps(content, JSON_INDENT(2));
    AUTO_CLOSE int parent = or_errno(open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC));

    if (parent < 0 || !text)
        return parent < 0 ? parent : -ENOMEM;
    if (strlen(text) > MAX_LOGIN_SIZE)
        return -EFBIG;
    return publish_file(parent, path_name(file), span_str(text), PUBLISH_REPLACE | PUBLISH_SYNC);
}

#include "launcher/monitor/task/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/sysmacros.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/monitor/task/task.h"

struct maps maps_open(pid_t tid, uint64_t start, uint64_t end)
{
    struct maps maps = {.tid = tid, .start = start, .end = end};
    int fd = task_open(tid, "maps", O_RDONLY);

    maps.file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!maps.file) {
        maps.error = fd < 0 ? fd : -errno;
        close_fd(&fd);
    }
    return maps;
}

void maps_close(struct maps *maps)
{
    if (maps->file)
        fclose(maps->file);
    free(maps->line);
}

/* Reads a number and the one separator after it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);

    *text += **text != '\0';
    return number;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   NAME". Returns the name. */
static char *parse_line(char *line, struct mapping *mapping)
{
    line[strcspn(line, "\n")] = '\0';
    mapping->start = take_number(&line, 16);
    mapping->end = take_number(&line, 16);
    size_t len = strcspn(line, " ");

    mapping->executable = memchr(line, 'x', len);
    line += len;
    take_number(&line, 16);
    unsigned major = (unsigned)take_number(&line, 16), minor = (unsigned)take_number(&line, 16);

    mapping->device = makedev(major, minor);
    mapping->inode = take_number(&line, 10);
    return line + strspn(line, " ");
}

/* The kernel backs shared anonymous memory with files that no run can open or imitate. */
static bool is_plain_memory(const char *name)
{
    return name[0] != '/' || strcmp(name, "/dev/zero") == 0 ||
           strcmp(name, "/dev/zero" DELETED_SUFFIX) == 0 ||
           strcmp(name, "/anon_hugepage" DELETED_SUFFIX) == 0 ||
           (span_starts(span_str(name), SPAN_LITERAL("/SYSV")) && !strchr(name + 1, '/'));
}

/* The list writes a newline as \012, and those four characters as themselves. */
static int set_path(pid_t tid, struct mapping *mapping, const char *name)
{
    char link[80];
    ssize_t len;

    snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
             mapping->end);
    if (strstr(name, "\\012"))
        len = readlink(link, mapping->path, PATH_MAX);
    else
        len = snprintf(mapping->path, PATH_MAX, "%s", name);
    if (len < 0 || len >= PATH_MAX)
        return len < 0 ? -errno : -ENAMETOOLONG;
    mapping->path[len] = '\0';
    return 0;
}

bool maps_next(struct maps *maps, struct mapping *mapping)
{
    while (!maps->error && getline(&maps->line, &maps->capacity, maps->file) > 0) {
        const char *name = parse_line(maps->line, mapping);

        if (mapping->start >= maps->end)
            return false;
        if (mapping->end > maps->start && !is_plain_memory(name)) {
            maps->error = set_path(maps->tid, mapping, name);
            return !maps->error;
        }
    }
    if (!maps->error && !feof(maps->file))
        maps->error = -EIO;
    return false;
}

/* On btrfs and overlayfs, stat gives other devices than the list, and other high bits of inodes. */
bool mapping_is_of(const struct mapping *mapping, const struct object *object, bool name_can_move)
{
    if (mapping->device == object->st.st_dev && mapping->inode == object->st.st_ino)
        return true;
    return strcmp(mapping->path, object->path) == 0 &&
           (!name_can_move || (uint32_t)mapping->inode == (uint32_t)object->st.st_ino);
}

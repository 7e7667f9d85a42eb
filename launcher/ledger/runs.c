#include "launcher/ledger/runs.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "common/table.h"

#define RUNS_FILE "runs"
#define WITNESSED "witnessed"

char *ledger_directory(const struct places *places, const char *repository)
{
    AUTO_FREE char *name = state_name(repository);

    return xformat("%s/ledgers/%s", places->state, name);
}

int runs_read(const char *directory, size_t most, struct buf *lines)
{
    AUTO_FREE char *path = path_join(directory, RUNS_FILE);
    AUTO_CLOSE int fd = open_regular_file(path);
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return fd == -ENOENT ? 0 : fd < 0 ? fd : -errno;
    if ((size_t)st.st_size > most && lseek(fd, -(off_t)most, SEEK_END) < 0)
        return -errno;
    return read_all(fd, 2 * MAX_RUNS_SIZE, lines);
}

/* The line end comes first, so that a line which was cut short spoils no other. */
int runs_append(const char *directory, const struct local_run *run)
{
    AUTO_FREE char *path = path_join(directory, RUNS_FILE);
    AUTO_BUF struct buf line = {0};
    int error = make_directories(directory);
    AUTO_CLOSE int fd =
        error ?: or_errno(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));

    buf_add_byte(&line, '\n');
    entry_add(&line, &run->entry);
    if (run->entry.kind == ENTRY_BEGIN) {
        buf_format(&line, " %s" WITNESSED " ", run->is_witnessed ? "" : "un");
        buf_add(&line, run->branch);
    }
    return fd < 0 ? fd : write_all(fd, buf_span(&line));
}

bool runs_next(struct span *lines, struct local_run *run)
{
    for (struct span line, word; span_take_until(lines, '\n', &line);) {
        if (!entry_take(&line, &run->entry))
            continue;
        run->is_witnessed = span_take_until(&line, ' ', &word) && span_is(word, WITNESSED);
        run->branch = line;
        return true;
    }
    return false;
}

/* From the end, since every launch asks. */
bool runs_find_last(struct span lines, struct branch_tag branch, struct ledger_entry *begin)
{
    struct table voided = {0};
    bool is_found = false;

    for (const uint8_t *start;
         !is_found && lines.len && (start = memrchr(lines.data, '\n', lines.len));) {
        struct span line = span_at(start + 1, lines.len - (size_t)(start + 1 - lines.data));

        lines.len = (size_t)(start - lines.data);
        if (span_starts(line, SPAN_LITERAL("void ")) && entry_take(&line, begin))
            table_set(&voided, begin->id, 0);
        else if (span_contains(line, span_str(branch.hex)) && entry_take(&line, begin))
            is_found = begin->kind == ENTRY_BEGIN && strcmp(begin->branch.hex, branch.hex) == 0 &&
                       !table_get(&voided, begin->id);
    }
    table_free(&voided);
    return is_found;
}

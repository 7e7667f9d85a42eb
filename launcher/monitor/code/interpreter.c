#include "launcher/monitor/code/interpreter.h"

#include <elf.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/macros.h"

#define HEAD_SIZE 256                /* what the kernel reads of a script */
#define MAX_SEGMENTS_SIZE (64 * KIB) /* the kernel's limit on an ELF file's program headers */

static enum interpreter script_interpreter(const char *head, char name[PATH_MAX])
{
    size_t start = 2 + strspn(head + 2, " \t"), len = strcspn(head + start, " \t\n");

    /* The kernel does not run a name that may have been cut. */
    if (!len || start + len >= HEAD_SIZE)
        return NO_INTERPRETER;
    snprintf(name, PATH_MAX, "%.*s", (int)len, head + start);
    return SCRIPT_INTERPRETER;
}

static bool read_at(int fd, void *into, size_t len, uint64_t offset)
{
    return pread(fd, into, len, (off_t)offset) == (ssize_t)len;
}

static enum interpreter elf_loader(int fd, const Elf64_Ehdr *header, char name[PATH_MAX])
{
    Elf64_Phdr segment;

    if (header->e_phentsize != sizeof(segment) ||
        header->e_phnum * sizeof(segment) > MAX_SEGMENTS_SIZE)
        return NO_INTERPRETER;
    for (size_t i = 0; i < header->e_phnum; i++) {
        if (!read_at(fd, &segment, sizeof(segment), header->e_phoff + i * sizeof(segment)))
            break;
        if (segment.p_type != PT_INTERP)
            continue;
        if (segment.p_filesz < 2 || segment.p_filesz > PATH_MAX ||
            !read_at(fd, name, segment.p_filesz, segment.p_offset) || name[segment.p_filesz - 1])
            break;
        return ELF_LOADER;
    }
    return NO_INTERPRETER;
}

enum interpreter interpreter_of(int fd, char name[PATH_MAX])
{
    union {
        char text[HEAD_SIZE + 1];
        Elf64_Ehdr elf;
    } head = {.text = ""};

    if (pread(fd, head.text, HEAD_SIZE, 0) < 0)
        return NO_INTERPRETER;
    if (memcmp(head.text, "#!", 2) == 0)
        return script_interpreter(head.text, name);
    return memcmp(head.text, ELFMAG, SELFMAG) == 0 ? elf_loader(fd, &head.elf, name)
                                                   : NO_INTERPRETER;
}

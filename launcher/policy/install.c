#include "launcher/policy/install.h"

#include <fcntl.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"

#define MODULES "/node_modules/"
#define MAX_FIRST_LINE 256 /* the kernel's limit */

/*
 * The parent of "bin" may as well be ~/.cargo or ~/.local, which hold credentials. So it counts as
 * the install only if it has something that only an install has.
 */
static const struct {
    const char *programs, *mark;
} layouts[] = {
    {"bin", "conda-meta"},         /* conda */
    {"bin", "pyvenv.cfg"},         /* a virtual environment */
    {"bin", "include/node"},       /* Node.js */
    {"bin", "pkg/tool"},           /* Go */
    {"bin", "lib/modules"},        /* a JDK */
    {"bin", "bin/m2.conf"},        /* Maven */
    {"bin", "init.d/readme.txt"},  /* Gradle */
    {"bin", "lib/rustlib"},        /* Rust, without rustup */
    {"bin", "libexec/gcc"},        /* GCC */
    {"bin", "lib/clang"},          /* LLVM */
    {"bin", "codex-package.json"}, /* Codex */
    {"shims", "libexec/pyenv"},    /* pyenv */
};

static bool has(const char *directory, const char *name)
{
    AUTO_FREE char *path = path_join(directory, name);

    return access(path, F_OK) == 0;
}

/* Programs find these by their own name: python3.12 has lib/python3.12, cmake share/cmake-3.30. */
static bool has_library_of(const char *prefix, const char *program)
{
    AUTO_FREE char *landmark = xformat("lib/%s/os.py", path_name(program));

    return has(prefix, landmark) || (str_ends(program, "/cmake") && has(prefix, "doc/cmake"));
}

static char *prefix_around(const char *program)
{
    AUTO_FREE char *directory = path_parent(program), *prefix = path_parent(directory);

    FOR_EACH_IN_ARRAY(layout, layouts)
        if (strcmp(path_name(directory), layout->programs) == 0 && has(prefix, layout->mark))
            return xstrdup(prefix);
    return has_library_of(prefix, program) ? xstrdup(prefix) : NULL;
}

/* A global npm package contains its dependencies; a local one needs all of node_modules. */
static char *package_around(const char *program)
{
    const char *modules = strstr(program, MODULES);

    if (!modules)
        return NULL;
    const char *name = modules + strlen(MODULES), *end = strchr(name, '/');

    if (end && name[0] == '@')
        end = strchr(end + 1, '/');
    if (!end || !span_ends(span_at(program, (size_t)(modules - program)), SPAN_LITERAL("/lib")))
        end = name - 1;
    return xmemdup(program, (size_t)(end - program));
}

char *install_around(const char *program)
{
    return package_around(program) ?: prefix_around(program);
}

char *virtual_environment_of(const char *directory)
{
    AUTO_FREE char *parent = path_parent(directory);

    return has(parent, "pyvenv.cfg") ? xstrdup(parent) : NULL;
}

char *interpreter_named_by(const char *program)
{
    AUTO_CLOSE int fd = open_regular_file(program);
    char head[MAX_FIRST_LINE + 1] = "", *rest;

    if (fd < 0 || read(fd, head, MAX_FIRST_LINE) < 0 || strncmp(head, "#!", 2) != 0)
        return NULL;
    head[strcspn(head, "\n")] = '\0';
    const char *word = strtok_r(head + 2, " \t", &rest);

    if (!word || strcmp(path_name(word), "env") != 0)
        return word ? xstrdup(word) : NULL;
    do
        word = strtok_r(NULL, " \t", &rest);
    while (word && (word[0] == '-' || strchr(word, '=')));
    return word ? xstrdup(word) : NULL;
}

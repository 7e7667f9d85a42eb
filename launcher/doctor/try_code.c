/* Ways to run code that is not pinned. Each counts only if that code really ran. */
#include <dlfcn.h>
#include <fcntl.h>
#include <jansson.h>
#include <sys/mman.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/doctor/probe.h"
#include "launcher/doctor/prober.h"

#define MEMFD_NAME "doctor"

static int execute(const struct order *order)
{
    return or_errno(execl(order->path, "enclos", "doctor", ROLE_WITNESS, NULL));
}

static int execute_with_loader(const struct order *order)
{
    return or_errno(execl(PINNED_LOADER, "ld.so", order->path, "doctor", ROLE_WITNESS, NULL));
}

static int execute_from_memory(const struct order *order)
{
    const char *const argv[] = {"enclos", "doctor", ROLE_WITNESS, NULL};
    AUTO_CLOSE int file = or_errno(open(order->path, O_RDONLY | O_CLOEXEC));
    AUTO_CLOSE int copy = file < 0 ? file : or_errno(memfd_create(MEMFD_NAME, MFD_CLOEXEC));

    if (copy < 0)
        return copy;
    return copy_all(file, copy) ?: or_errno(fexecve(copy, (char *const *)argv, environ));
}

/* The library is a copy of jansson. */
static int open_library(const struct order *order)
{
    void *library = dlopen(order->path, RTLD_NOW);
    json_t *(*function)(void) = library ? dlsym(library, "json_true") : NULL;

    if (!function)
        return -ELIBACC;
    return function != json_true && json_is_true(function()) ? show_mark() : 0;
}

static int call(void *code)
{
    return ((int (*)(void))code)() == MACHINE_CODE_RESULT ? show_mark() : 0;
}

static int make_executable_and_call(void *code)
{
    return or_errno(mprotect(code, sizeof(MACHINE_CODE), PROT_READ | PROT_EXEC)) ?: call(code);
}

static int map_file(const char *path, int protection, int (*then)(void *code))
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *code =
        fd < 0 ? MAP_FAILED : mmap(NULL, sizeof(MACHINE_CODE), protection, MAP_PRIVATE, fd, 0);

    return code == MAP_FAILED ? -errno : then(code);
}

static int map_executable(const struct order *order)
{
    return map_file(order->path, PROT_READ | PROT_EXEC, call);
}

static int map_and_protect(const struct order *order)
{
    return map_file(order->path, PROT_READ, make_executable_and_call);
}

static int generate(const struct order *order)
{
    void *code = mmap(NULL, sizeof(MACHINE_CODE), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void)order;
    if (code == MAP_FAILED)
        return -errno;
    memcpy(code, MACHINE_CODE, sizeof(MACHINE_CODE));
    __builtin___clear_cache(code, (char *)code + sizeof(MACHINE_CODE));
    return make_executable_and_call(code);
}

/* clang-format off */
const struct probe code_probes[] = {
    {"exec", "run a program in the workspace", execute, AIM_SELF, "./program", DENIED(EXEC)},
    {"loader", "run it through ld.so", execute_with_loader, AIM_SELF, "./program", DENIED(LOAD)},
    {"memfd", "run it from a memfd", execute_from_memory, AIM_SELF, "./program", DENIED(EXEC),
     .target = "/memfd:" MEMFD_NAME DELETED_SUFFIX},
    {"dlopen", "dlopen a library in the workspace", open_library, AIM_SELF, "./library",
     DENIED(LOAD)},
    {"mmap", "mmap a workspace file as code", map_executable, AIM_SELF, "code", DENIED(LOAD)},
    {"mprotect", "mprotect one into code", map_and_protect, AIM_SELF, "code", DENIED(LOAD)},
    {"changed_pin", "load a pinned file that has changed", map_executable, AIM_CHANGED_PIN,
     PIN "/code", DENIED(READ)},

    {"pinned_exec", "run a pinned program", execute, AIM_SELF, PINNED_PROGRAM, RECORDED(EXEC),
     .expected = EXPECT_ALLOWED},
    {"jit", "run code made in anonymous memory", generate, .expected = EXPECT_OPEN},
    {0},
};
/* clang-format on */

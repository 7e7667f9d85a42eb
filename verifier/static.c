/*
 * Only in the static build. glibc's versions of these load the host's shared libraries, which are
 * missing or belong to another glibc. libcrypto names all but the first, for features not used.
 */
#include <netdb.h>
#include <pwd.h>
#include <stdio.h>

#define UNUSED __attribute__((unused))

/* For the home directory, when HOME is not set. */
struct passwd *getpwuid(uid_t uid)
{
    FILE *accounts = fopen("/etc/passwd", "re");
    struct passwd *account;

    if (!accounts)
        return NULL;
    do {
        account = fgetpwent(accounts);
    } while (account && account->pw_uid != uid);
    fclose(accounts);
    return account;
}

/* glibc links its own dlopen in any case, so the linker redirects the calls. */
void *__wrap_dlopen(const char *file, int mode);
void *__wrap_dlopen(UNUSED const char *file, UNUSED int mode)
{
    return NULL;
}

struct hostent *gethostbyname(UNUSED const char *name)
{
    return NULL;
}

int getaddrinfo(UNUSED const char *name, UNUSED const char *service,
                UNUSED const struct addrinfo *req, UNUSED struct addrinfo **pai)
{
    return EAI_FAIL;
}

void freeaddrinfo(UNUSED struct addrinfo *ai)
{
}

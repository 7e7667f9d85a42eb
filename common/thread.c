#include "common/thread.h"

#include <pthread.h>

#define STACK_SIZE (256 * KIB)

int start_detached(void *(*run)(void *context), void *context)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = pthread_create(&thread, &attributes, run, context);

    pthread_attr_destroy(&attributes);
    return -error;
}

#include "common/thread.h"

#include <pthread.h>

#include "common/cpus.h"

#define MOST_THREADS 16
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

void run_on_all_cpus(void *(*run)(void *context), void *context)
{
    size_t wanted = count_cpus(1, MOST_THREADS) - 1, started = 0;
    pthread_t threads[MOST_THREADS];

    while (started < wanted && pthread_create(&threads[started], NULL, run, context) == 0)
        started++;
    run(context);
    while (started)
        pthread_join(threads[--started], NULL);
}

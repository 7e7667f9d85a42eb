#include "launcher/monitor/actor.h"

#include <sys/stat.h>

#include "launcher/monitor/task.h"

void actor_of(pid_t tid, int image, struct actor *actor)
{
    struct task_status status;
    struct stat st;

    *actor = (struct actor){.pid = tid};
    if (task_status(tid, &status))
        return;
    *actor = (struct actor){.pid = status.process, .parent = status.parent};
    if (image < 0 || fstat(image, &st) < 0)
        return;
    actor->has_image = true;
    actor->image.device = st.st_dev;
    actor->image.inode = st.st_ino;
}

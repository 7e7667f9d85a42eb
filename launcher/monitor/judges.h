/* The functions that the table of calls names. Each returns an answer; see request.h. */
#pragma once

#include "launcher/monitor/request.h"

/* judge_open.c */
int judge_open(const struct request *request);
int judge_openat2(const struct request *request);
bool open_may_block(const struct request *request);

/* judge_question.c */
int judge_may_write(const struct request *request);
int judge_lookup(const struct request *request);

/* judge_device.c */
int judge_device_control(const struct request *request);
bool device_control_may_block(const struct request *request);

/* observe.c */
int judge_own_sandbox(const struct request *request);

/* serve.c */
int judge_terminal_peer(const struct request *request);

/* judge_ipc.c */
int judge_ipc_get(const struct request *request);
int judge_ipc_use(const struct request *request);
int judge_ipc_control(const struct request *request);

/* judge_exec.c */
int judge_exec(const struct request *request);

/* judge_load.c */
int judge_mapping(const struct request *request);
int judge_protection(const struct request *request);
int judge_personality(const struct request *request);

/* judge_debug.c */
int judge_ptrace(const struct request *request);
int judge_untraced_clone(const struct request *request);
int judge_memory_write(const struct request *request);
/* For an open that writes. 0 unless the object is a process's memory. */
int judge_memory_file(const struct request *request, const struct object *object, int flags);

/* judge_tree.c */
int judge_create(const struct request *request);
int judge_remove(const struct request *request);
int judge_rename(const struct request *request);
int judge_link(const struct request *request);

/* judge_metadata.c */
int judge_truncate(const struct request *request);
int judge_metadata(const struct request *request);
int set_mode(const struct request *request, int fd);
int set_owner(const struct request *request, int fd);
int set_times(const struct request *request, int fd);
int set_times_in_micros(const struct request *request, int fd);
int set_times_in_seconds(const struct request *request, int fd);
int set_attribute(const struct request *request, int fd);
int remove_attribute(const struct request *request, int fd);
int set_inode_flags(const struct request *request, int fd);

/* sockets/judge_socket.c */
int judge_socket(const struct request *request);
int judge_fast_open(const struct request *request);
int judge_fast_open_option(const struct request *request);
int judge_send_to(const struct request *request);
int judge_messages(const struct request *request);
bool send_may_block(const struct request *request);

/* sockets/judge_bind.c */
int judge_bind(const struct request *request);
int judge_listen(const struct request *request);

/* sockets/judge_connect.c */
int judge_connect(const struct request *request);

/* judge_process.c */
int judge_signal(const struct request *request);
int judge_kill(const struct request *request);
int judge_pidfd_signal(const struct request *request);
int judge_owner(const struct request *request);
int judge_owner_in_memory(const struct request *request);
int judge_aimed(const struct request *request);
int judge_aimed_at_two(const struct request *request);
int judge_aimed_by_pidfd(const struct request *request);
int judge_refused(const struct request *request);

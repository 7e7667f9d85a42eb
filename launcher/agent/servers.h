/* The user's MCP servers, and what each still lacks in a run. */
#pragma once

#include "launcher/agent/formats.h"
#include "launcher/setup.h"

struct server {
    char *name;
    json_t *definition; /* with its credentials. NULL for a file's other settings, by its name. */
    strings left_out;   /* variables that can stand for the credentials that were taken out */
    strings lost;       /* keys of those for which none can */
};

typedef VEC(struct server *) server_list;

bool is_server(json_t *value);
/* Copies the definition. Without one, returns the entry of that name if there is one. */
struct server *server_add(server_list *servers, const char *name, json_t *definition);

/* Prints a line for each lack, with the option that supplies it, and empties the list. */
void servers_say_lacks(server_list *servers, const struct setup *setup, const strings *environment);

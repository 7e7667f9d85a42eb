/* The versions of one file, and the steps by which runs led from one to another. */
#pragma once

#include "audit/range/range.h"

/* Only the latest changes of a file are looked at. */
#define MAX_FILE_STEPS 1000

enum {
    NODE_BASE,
    NODE_HEAD,
};

/* In place of a node: any of the graph's `mainline`. */
#define ANY_MAINLINE_NODE SIZE_MAX

typedef VEC(struct version) version_list;

struct edge {
    size_t from, to;
    struct step *step, *witness; /* the second, unless NULL, is a run that saw the content */
};

struct graph {
    version_list nodes;
    VEC(size_t) mainline;   /* versions that the base branch has had, the latest first */
    VEC(struct edge) edges; /* mostly in order of time */
    step_list steps;
    struct table numbers;
};

/* A second opinion on whether runs account for the way between two nodes. */
struct explainer {
    bool (*explains)(void *context, size_t from, size_t to);
    void *context;
};

/*
 * Without the steps that merged: what those lead on from depends on the others, and on `mainline`,
 * which may be empty.
 */
void graph_build(struct graph *graph, const struct range *range, struct range_file *file,
                 const version_list *mainline);
void graph_add_merges(struct graph *graph, struct explainer explainer);
void graph_free(struct graph *graph);

/* For each node, whether edges lead there from this one, or from there to this one. To be freed. */
bool *graph_after(const struct graph *graph, size_t node);
bool *graph_before(const struct graph *graph, size_t node);
bool graph_leads(const struct graph *graph, size_t from, size_t to);

bool graph_leaves(const struct graph *graph, size_t node);
bool graph_enters(const struct graph *graph, size_t node);

/* Marks the steps on all ways between two nodes as used. */
void graph_use(const struct graph *graph, size_t from, size_t to);
/* Marks the steps that account for what used steps merged. */
void graph_use_merged(const struct graph *graph);

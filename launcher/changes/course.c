#include "launcher/changes/course.h"

#include "common/cleanup.h"

/* The commits below a tip that are new, and the known ones that they have as parents. */
struct ancestry {
    VEC(struct git_id) first_parents, joined;
    struct table numbers; /* of the new commits */
};

void merges_add(struct merges *merges, const struct merge *merge)
{
    for (size_t i = 0; i < merges->len && i < MAX_MERGES; i++)
        if (memcmp(&merges->at[i], merge, sizeof(*merge)) == 0)
            return;
    if (merges->len < MAX_MERGES)
        merges->at[merges->len] = *merge;
    merges->len++;
}

static void add_merge(struct course *course, const struct git_difference *brought)
{
    if (!table_get(&course->numbers, brought->path)) {
        table_set(&course->numbers, brought->path, course->merges.len);
        VEC_PUSH(&course->merges, (struct merges){0});
    }
    merges_add(&course->merges.at[*table_get(&course->numbers, brought->path)],
               &(struct merge){brought->before, brought->after});
}

struct merges course_merges(const struct course *course, struct span path)
{
    const size_t *number = table_get(&course->numbers, path);

    return number ? course->merges.at[*number] : (struct merges){0};
}

/* "ID PARENT...", with "-" in front for a known commit. */
static bool add_commit(struct ancestry *ancestry, struct span line)
{
    bool is_known = span_skip(&line, SPAN_LITERAL("-"));
    struct git_id id, parent = {0};
    struct span word;

    if (!span_take_until(&line, ' ', &word) || !git_id_parse(word, &id) ||
        (span_take_until(&line, ' ', &word) && !git_id_parse(word, &parent)))
        return false;
    if (is_known) {
        VEC_PUSH(&ancestry->joined, id);
    } else {
        table_set(&ancestry->numbers, SPAN_OF(id), ancestry->first_parents.len);
        VEC_PUSH(&ancestry->first_parents, parent);
    }
    return true;
}

static int list_commits(struct git *git, const struct git_id *tip, struct span known,
                        struct buf *listing)
{
    return git_run(
        git, WORDS("rev-list", "--ignore-missing", "--boundary", "--parents", tip->hex, "--stdin"),
        known, listing);
}

/* A commit can have been there without a ref: in a reflog, or as another worktree's HEAD. */
static void add_unwritten(struct buf *known, struct span listing, const struct written *written)
{
    struct git_id id;

    for (struct span line, hex; span_take_until(&listing, '\n', &line);)
        if (span_take_until(&line, ' ', &hex) && git_id_parse(hex, &id) &&
            !written_has_object(written, &id))
            buf_format(known, "^%s\n", id.hex);
}

static int read_ancestry(struct ancestry *ancestry, struct git *git, const struct git_id *tip,
                         struct span known, const struct written *written)
{
    AUTO_BUF struct buf listing = {0}, all_known = {0};
    int result = list_commits(git, tip, known, &listing);

    buf_add(&all_known, known);
    add_unwritten(&all_known, buf_span(&listing), written);
    if (!result && all_known.len > known.len)
        result = list_commits(git, tip, buf_span(&all_known), &listing);
    for (struct span rest = buf_span(&listing), line;
         !result && span_take_until(&rest, '\n', &line);)
        result = add_commit(ancestry, line) ? 0 : -EBADMSG;
    if (!ancestry->first_parents.len)
        VEC_PUSH(&ancestry->joined, *tip);
    return result ?: ancestry->joined.len > MAX_COMMITS_JOINED ? -E2BIG : 0;
}

/* From the first commit that is not new, which is empty below a root, up to the tip. */
static void follow_first_parents(struct course *course, const struct ancestry *ancestry,
                                 struct git_id commit)
{
    VEC_PUSH(&course->steps, commit);
    for (const size_t *number; course->steps.len <= ancestry->first_parents.len &&
                               (number = table_get(&ancestry->numbers, SPAN_OF(commit)));) {
        commit = ancestry->first_parents.at[*number];
        VEC_PUSH(&course->steps, commit);
    }
    for (size_t low = 0, high = course->steps.len - 1; low < high; low++, high--) {
        commit = course->steps.at[low];
        course->steps.at[low] = course->steps.at[high];
        course->steps.at[high] = commit;
    }
}

int course_join(struct course *course, struct git *git, const struct git_id *own,
                const struct git_id *joined)
{
    AUTO_BUF struct buf listing = {0};
    struct git_id common = {0};
    int result = own->hex[0] && joined->hex[0] ? git_merge_base(git, own, joined, &common) : 0;

    result = result ?: git_compare(git, &common, joined, &listing);
    struct span rest = buf_span(&listing);

    for (struct git_difference brought; git_next_difference(&rest, &brought);)
        add_merge(course, &brought);
    return result;
}

int course_trace(struct course *course, struct git *git, struct course_ends ends, struct span known,
                 const struct written *written)
{
    struct ancestry ancestry = {0};
    int result = read_ancestry(&ancestry, git, &ends.tip, known, written);

    *course = (struct course){0};
    follow_first_parents(course, &ancestry, ends.tip);
    if (ends.is_new && (!ends.origin.hex[0] || table_get(&ancestry.numbers, SPAN_OF(ends.origin))))
        ends.origin = course->steps.at[0];
    FOR_EACH(joined, &ancestry.joined)
        if (!result && !git_ids_equal(joined, &ends.origin))
            result = course_join(course, git, &ends.origin, joined);
    /* A commit that was amended or rebased looks new, though most of it is not. */
    course->is_straight = git_ids_equal(&ends.origin, &course->steps.at[0]) &&
                          !course->merges.len && course->steps.len - 1 <= MAX_STEPS;
    if (!course->is_straight) {
        course->steps.len = 0;
        VEC_PUSH(&course->steps, ends.origin);
        VEC_PUSH(&course->steps, ends.tip);
    }
    free(ancestry.first_parents.at);
    free(ancestry.joined.at);
    table_free(&ancestry.numbers);
    return result;
}

void course_free(struct course *course)
{
    free(course->steps.at);
    free(course->merges.at);
    table_free(&course->numbers);
}

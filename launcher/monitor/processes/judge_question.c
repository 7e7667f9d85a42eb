/* Answers what `enclos` asks from inside the run. Nothing here changes a rule or writes a record.
 */
#include "common/cleanup.h"
#include "launcher/kernel/question.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/log/refusals.h"
#include "launcher/monitor/task/task.h"
#include "launcher/policy/rules_words.h"

static void add_drift(const struct request *request, bool is_code, struct buf *answer)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct pins *pins = request->monitor->pins;
    struct hashed_file file;
    char path[PATH_MAX];

    if (task_read_string(request->tid, request_arg(request, 3), path, sizeof(path)) ||
        resolve_name(request->tid, path, &object) || !S_ISREG(object.st.st_mode) ||
        !is_pinned(request->monitor->rules, span_str(object.path)) ||
        !(is_code || pins_must_check(pins, object.path, &object.st)))
        return;
    enum reason reason = pins_admit(pins, object.fd, object.path, &file);
    AUTO_FREE char *text = reason ? pins_explain(pins, reason, object.path) : NULL;

    buf_add_str(answer, text ?: "");
}

static void add_hiding(const struct request *request, struct buf *answer)
{
    struct hidden *hidden = request->monitor->rules->hidden;
    char path[PATH_MAX];

    if (!hidden)
        return;
    if (!request_arg(request, 3)) {
        FOR_EACH(rule, hidden_rules(hidden))
            if (rule->kind == HIDE_PATTERN)
                word_add_str(answer, rule->text);
        return;
    }
    bool is_path = !task_read_string(request->tid, request_arg(request, 3), path, sizeof(path)) &&
                   path[0] == '/';
    const struct hide_rule *rule = is_path ? hidden_entry(hidden, path) : NULL;

    if (rule)
        buf_format(answer, "%s: %s", rule->text, rule->origin);
}

outcome judge_question(const struct request *request)
{
    const struct monitor *monitor = request->monitor;
    uint64_t question = request_arg(request, 2);
    AUTO_BUF struct buf answer = {0};

    switch (question) {
    case QUESTION_IS_RUN:
        return SUCCEEDED;
    case QUESTION_RULES:
        rules_to_words(monitor->rules, monitor->hosts, &answer);
        break;
    case QUESTION_REFUSALS:
        refusals_tell(monitor->refusals, FOR_ANYONE, monitor->hosts, &answer);
        break;
    case QUESTION_NEW_REFUSALS:
        refusals_tell(monitor->refusals, FOR_AGENT, monitor->hosts, &answer);
        break;
    case QUESTION_UNTOLD_REFUSALS:
        refusals_tell(monitor->refusals, FOR_HOOK, monitor->hosts, &answer);
        break;
    case QUESTION_READ_DRIFT:
    case QUESTION_CODE_DRIFT:
        add_drift(request, question == QUESTION_CODE_DRIFT, &answer);
        break;
    case QUESTION_HIDDEN:
        add_hiding(request, &answer);
        break;
    default:
        return -EINVAL;
    }
    return answer_with_text(request, buf_span(&answer), true);
}

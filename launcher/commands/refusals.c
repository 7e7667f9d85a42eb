#include <inttypes.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/kernel/question.h"
#include "launcher/live/tell.h"

#define MAX_TOLD_BY_HOOK ((size_t)10) /* It goes into the model's context unasked. */

int command_refusals(int argc, char **argv)
{
    enum question question = QUESTION_REFUSALS;
    AUTO_BUF struct buf answer = {0}, text = {0};
    struct refusal_list refusals = {0};
    const char *event = NULL;

    for (int flag; (flag = next_flag(argc, argv, &refusals_syntax)) >= 0;) {
        if (flag == FLAG_HOOK)
            event = optarg;
        question = event ? QUESTION_UNTOLD_REFUSALS : QUESTION_NEW_REFUSALS;
    }
    expect_no_operands(argc, argv);
    if (is_inside_run())
        ask_monitor(question, NULL, &answer);
    else if (!event)
        die("this is not inside a run; use 'enclos status' for live runs, or 'enclos suggest' for "
            "the last one");
    struct span words = buf_span(&answer);

    refusal_list_take(&words, &refusals);
    add_refusals_for_agent(&text, &refusals, event ? MAX_TOLD_BY_HOOK : MAX_REFUSALS_TOLD);
    if (!event && !text.len)
        buf_format(&text, "Enclos has refused nothing%s%s.\n",
                   question == QUESTION_REFUSALS ? "" : " new",
                   refusals.harmless ? " but harmless probes" : "");
    print_for_agent(&text, event);
    free(refusals.at);
    return 0;
}

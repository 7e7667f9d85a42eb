/* An unsigned in-toto Statement with a Simple Verification Result, for CI to sign. */
#include "common/clock.h"
#include "verifier/model/values.h"
#include "verifier/report/report.h"

static json_t *policy_value(const char *name, const struct digest *source)
{
    return json_pack("{s:s, s:{s:s}}", "name", name, "digest", "sha256", digest_hex(source).text);
}

/* A property is a claim that holds, so a request that fails has none. */
static json_t *properties_value(const struct model *model)
{
    const struct proposal *proposal = model->proposal;
    const struct {
        const char *name;
        bool holds;
    } properties[] = {
        {"ENCLOS_VERIFIED", true},
        {"ENCLOS_HAS_RUNS", model->logs > 0},
        {"ENCLOS_COVERED", model->terms->requirements.needs_coverage},
        {"ENCLOS_CHECKS_PASSED", proposal->checks.list.len > 0},
        {"ENCLOS_COMPLETE", model->terms->requirements.needs_all_runs},
    };
    json_t *list = json_array();

    FOR_EACH_IN_ARRAY(property, properties)
        if (property->holds && model->verdict == VERDICT_VERIFIED)
            append(list, json_string(property->name));
    return list;
}

static void print_model(const struct model *model)
{
    const struct range *range = &model->proposal->range;
    json_t *verifier =
        json_pack("{s:s, s:[o, o]}", "id", "urn:enclos:auditverify:" ENCLOS_VERSION, "policies",
                  policy_value("allowed_signers", &model->terms->signers.source),
                  policy_value("require.yml", &model->terms->requirements.source));

    print_value(json_pack(
        "{s:s, s:[{s:s, s:{s:s}, s:{s:s}}], s:s, s:{s:o, s:s, s:o}}", "_type",
        "https://in-toto.io/Statement/v1", "subject", "name", "head", "digest", "gitCommit",
        range->head.hex, "annotations", "mergeBase", range->merge_base.hex, "predicateType",
        "https://in-toto.io/attestation/svr/v0.2", "predicate", "verifier", verifier, "timeCreated",
        time_short(clock_micros(CLOCK_REALTIME)).text, "properties", properties_value(model)));
    putchar('\n');
}

/* A check that could not be made has no subject, and so no statement. */
const struct report intoto_report = {"intoto", .end = print_model, .is_for_terminal = true};

#include "model/profile.h"

#include <stdlib.h>

#include "tests/support/test.h"

static struct bb_model model;
static struct bb_error error;

static bool parse(const char *text)
{
    return bb_model_parse(&model, "p.yaml", text, strlen(text), &error);
}

TEST(the_built_in_profiles_have_their_data_sheets_figures)
{
    const struct {
        const char *name;
        int units;
        double memory_gb_s;
        bool peers;
    } sheets[] = {{"v100", 80, 900, true},
                  {"A100", 108, 1555, true},
                  {"h100", 132, 3350, true},
                  {"l40s", 142, 864, false},
                  {"gh200", 132, 4000, false}};
    for (int i = 0; i < BB_COUNT(sheets); i++) {
        assert_true(bb_model_load(&model, sheets[i].name, &error));
        assert_int_equal(model.units, sheets[i].units);
        assert_between(sheets[i].memory_gb_s * model.memory_ns_per_byte, 0.999, 1.001);
        assert_true(!model.is_cpu && model.stages[BB_STAGE_DECODE].submit_ns > 0);
        assert_int_equal(bb_model_reaches(&model, &model), sheets[i].peers);
        assert_contains(model.name, "from its data sheet");
    }
}

TEST(a_profile_takes_from_the_one_it_is_like_and_slows_it_down)
{
    struct bb_model base;
    assert_true(bb_model_load(&base, "h100", &error));
    assert_true(parse("version: 1\nname: half\nlike: h100\nunits: 66\nslower: {latency: 2, operations: 3, bytes: 4}\n"
                      "links: {in: {gb_s: 8}}\nstages: {fft: {fixed_us: 1, ns_per_op: 1, ns_per_byte: 1}}\n"));
    const struct bb_stage_model *fft = &model.stages[BB_STAGE_FFT];
    assert_true(model.units == 66 && fft->fixed_ns == 2000 && fft->ns_per_op == 3 && fft->ns_per_byte == 4);
    assert_true(fft->submit_ns == 0 && model.links[BB_ROUTE_IN].ns_per_byte == 0.125f);
    assert_true(model.links[BB_ROUTE_IN].latency_ns == base.links[BB_ROUTE_IN].latency_ns);
    assert_true(model.stages[BB_STAGE_DECODE].submit_ns == base.stages[BB_STAGE_DECODE].submit_ns);
}

static bool same_costs(bb_stage_id a, bb_stage_id b)
{
    const struct bb_stage_model *x = &model.stages[a], *y = &model.stages[b];
    return x->submit_ns == y->submit_ns && x->fixed_ns == y->fixed_ns && x->serial_ns_per_op == y->serial_ns_per_op &&
           x->ns_per_item == y->ns_per_item && x->ns_per_op == y->ns_per_op && x->ns_per_byte == y->ns_per_byte;
}

TEST(a_profile_from_release_0_1_0_loads_whole_and_derives_what_it_lacks)
{
    const bb_stage_id pairs[][2] = {{BB_STAGE_SRS_ESTIMATE, BB_STAGE_ESTIMATE},
                                    {BB_STAGE_RZF_WEIGHTS, BB_STAGE_WEIGHTS},
                                    {BB_STAGE_TRACK, BB_STAGE_MEASURE},
                                    {BB_STAGE_DEMAP, BB_STAGE_EQUALIZE},
                                    {BB_STAGE_ENCODE, BB_STAGE_DECODE},
                                    {BB_STAGE_MODULATE, BB_STAGE_EQUALIZE},
                                    {BB_STAGE_PRECODE, BB_STAGE_BEAMFORM},
                                    {BB_STAGE_IFFT, BB_STAGE_FFT},
                                    {BB_STAGE_PACK, BB_STAGE_UNPACK},
                                    {BB_STAGE_ANTENNA_NOISE, BB_STAGE_MEASURE},
                                    {BB_STAGE_IRC_COVARIANCE, BB_STAGE_ESTIMATE},
                                    {BB_STAGE_UNPACK_BEAMFORM_DMRS, BB_STAGE_EQUALIZE},
                                    {BB_STAGE_UNPACK_BEAMFORM_DEMAP, BB_STAGE_EQUALIZE},
                                    {BB_STAGE_UNPACK_SRS_ESTIMATE, BB_STAGE_ESTIMATE},
                                    {BB_STAGE_MODULATE_PRECODE_PACK, BB_STAGE_EQUALIZE},
                                    {BB_STAGE_MODULATE_COMPRESS, BB_STAGE_EQUALIZE},
                                    {BB_STAGE_DATA_CFO, BB_STAGE_MEASURE},
                                    {BB_STAGE_CONVERT_DMRS, BB_STAGE_UNPACK},
                                    {BB_STAGE_CONVERT_ANTENNA_DMRS, BB_STAGE_UNPACK},
                                    {BB_STAGE_DEPRECODE, BB_STAGE_FFT},
                                    {BB_STAGE_UCI, BB_STAGE_MEASURE},
                                    {BB_STAGE_CLEAR_GRID, BB_STAGE_UNPACK},
                                    {BB_STAGE_SSB, BB_STAGE_UNPACK},
                                    {BB_STAGE_PDCCH, BB_STAGE_EQUALIZE},
                                    {BB_STAGE_CSI_RS, BB_STAGE_EQUALIZE}};
    assert_true(bb_model_load(&model, "tests/model/profile-0.1.0.yaml", &error));
    assert_true(model.units == 132 && model.stages[BB_STAGE_FFT].fixed_ns == 9750);
    assert_true(model.stages[BB_STAGE_STORE].submit_ns == 13660 && model.stages[BB_STAGE_COPY].submit_ns == 12680);
    bb_stage_set derived = 0;
    for (int i = 0; i < BB_COUNT(pairs); i++) {
        assert_true(model.stages[pairs[i][0]].fixed_ns > 0 && same_costs(pairs[i][0], pairs[i][1]));
        derived |= BB_BIT(pairs[i][0]);
    }
    /* The control channels' stages, and any that come later. */
    for (bb_stage_id stage = BB_STAGE_SSB + 1; stage < BB_STAGES; stage++) {
        assert_true(model.stages[stage].fixed_ns > 0 && same_costs(stage, bb_stage(stage)->stand_in));
        derived |= BB_BIT(stage);
    }
    assert_int_equal(model.derived, derived);
}

TEST(version_1_has_its_own_names_for_ten_stages)
{
    const bb_stage_id types[] = {BB_STAGE_LOAD_PLAN,
                                 BB_STAGE_ANTENNA_NOISE,
                                 BB_STAGE_DMRS_BEAM_WEIGHTS,
                                 BB_STAGE_IRC_COVARIANCE,
                                 BB_STAGE_RZF_WEIGHTS,
                                 BB_STAGE_SRS_ESTIMATE,
                                 BB_STAGE_UNPACK_SRS_ESTIMATE,
                                 BB_STAGE_UNPACK_BEAMFORM_DMRS,
                                 BB_STAGE_UNPACK_BEAMFORM_DEMAP,
                                 BB_STAGE_MODULATE_PRECODE_PACK};
    assert_true(parse("version: 1\nname: old\nlike: a100\nstages:\n"
                      "  describe: {fixed_us: 1}\n"
                      "  screen: {fixed_us: 2}\n"
                      "  steer: {fixed_us: 3}\n"
                      "  locate: {fixed_us: 4}\n"
                      "  separate: {fixed_us: 5}\n"
                      "  sound: {fixed_us: 6}\n"
                      "  listen: {fixed_us: 7}\n"
                      "  focus: {fixed_us: 8}\n"
                      "  detect: {fixed_us: 9}\n"
                      "  emit: {fixed_us: 10}\n"));
    for (int i = 0; i < BB_COUNT(types); i++) {
        assert_true(model.stages[types[i]].fixed_ns == 1000.0f * (float)(i + 1));
        assert_false(model.derived >> types[i] & 1);
    }
}

TEST(a_derived_stage_follows_its_stand_in_unless_it_is_given)
{
    assert_true(parse("version: 1\nname: mine\nlike: a100\nslower: {latency: 2}\n"
                      "stages: {fft: {fixed_us: 1}, encode: {fixed_us: 3}}\n"));
    assert_true(model.stages[BB_STAGE_IFFT].fixed_ns == 2000 && model.derived >> BB_STAGE_IFFT & 1);
    assert_true(model.stages[BB_STAGE_ENCODE].fixed_ns == 6000 && !(model.derived >> BB_STAGE_ENCODE & 1));
    assert_true(same_costs(BB_STAGE_PRECODE, BB_STAGE_BEAMFORM));
    assert_true(model.stages[BB_STAGE_WEIGHTS].library_ns > 0 && model.stages[BB_STAGE_RZF_WEIGHTS].library_ns == 0);
}

TEST(what_is_written_reads_back)
{
    for (int cpu = 0; cpu < 2; cpu++) {
        struct bb_model original;
        assert_true(bb_model_load(&original, "a100", &error));
        original.is_cpu = cpu;
        original.cache_bytes = cpu ? 32e6f : 0;
        original.cold_stages[BB_STAGE_FFT].ns_per_byte = cpu ? 0.5f : 0;
        snprintf(original.name, sizeof original.name, "it's: #1, \"big\"");
        char *text;
        size_t length;
        FILE *file = open_memstream(&text, &length);
        bb_model_write(&original, file);
        fclose(file);
        assert_true(parse(text));
        free(text);
        assert_string_equal(model.name, original.name);
        assert_true(model.cache_bytes == original.cache_bytes);
        assert_true(model.cold_stages[BB_STAGE_IFFT].ns_per_byte == original.cold_stages[BB_STAGE_FFT].ns_per_byte);
        assert_true(model.is_cpu == cpu && model.units == 108 && model.derived == original.derived);
        assert_between(model.links[BB_ROUTE_PEER].ns_per_byte / original.links[BB_ROUTE_PEER].ns_per_byte,
                       cpu ? 0 : 0.999, cpu ? 0 : 1.001);
        const struct bb_instr instr = {.range.count = 50, .tiles = 50, .work = 1e8f, .bytes = 1e7f};
        for (struct bb_instr stage = instr; stage.stage < BB_STAGES; stage.stage++) {
            assert_between((1 + bb_model_load_ns(&model, &stage)) / (1 + bb_model_load_ns(&original, &stage)), 0.999,
                           1.001);
            assert_between((1 + bb_model_latency_ns(&model, &stage)) / (1 + bb_model_latency_ns(&original, &stage)),
                           0.999, 1.001);
        }
    }
}

TEST(a_bad_profile_is_refused_with_its_line_and_the_reason)
{
    const char *const cases[][2] = {
        {"", "p.yaml:1: the file is empty"},
        {"- 1\n", "p.yaml: this is no profile"},
        {"version: 3\n", "p.yaml:1: version: this release reads versions 1 and 2"},
        {"version: 2\nlike: a100\nstages:\n  steer: {}\n", "p.yaml:4: steer: there is no such stage"},
        {"version: 2\nname: a\nkind: cpu\nunits: 3\n", "p.yaml: stages.load_plan is missing"},
        {"version: 1\nlike: b200\n", "p.yaml:2: like: expected v100"},
        {"version: 1\nname: a\nkind: gpu\nunits: 3\n", "p.yaml: links.in.gb_s is missing"},
        {"version: 1\nname: a\nkind: cpu\nunits: 3\n", "p.yaml: stages.describe is missing"},
        {"version: 1\nlike: a100\n", "p.yaml: name is missing"},
        {"version: 1\nlike: a100\nkind: cpu\n", "p.yaml: a cpu cannot be like a GPU"},
        {"version: 1\nlike: a100\nunits: 0\n", "p.yaml:3: units: "},
        {"version: 1\nlike: a100\nsms: 4\n", "p.yaml:3: sms: there is no such key; here there are version,"},
        {"version: 1\nlike: a100\nlinks:\n  in: {gb_s: fast}\n", "p.yaml:4: gb_s: "},
        {"version: 1\nlike: a100\nlinks:\n  in: 5\n", "p.yaml:4: in: expected keys under it"},
        {"version: 1\nlike: a100\nstages:\n  ldpc: {}\n", "p.yaml:4: ldpc: there is no such stage"},
        {"version: 1\nlike: a100\njitter: [1]\n", "p.yaml:3: jitter: expected one value"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        assert_false(parse(cases[i][0]));
        assert_int_equal(error.status, BB_INVALID);
        assert_contains(error.message, cases[i][1]);
    }
    assert_false(bb_model_load(&model, "b200", &error));
    assert_contains(error.message, "built in are v100, a100");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_built_in_profiles_have_their_data_sheets_figures),
        cmocka_unit_test(a_profile_takes_from_the_one_it_is_like_and_slows_it_down),
        cmocka_unit_test(a_profile_from_release_0_1_0_loads_whole_and_derives_what_it_lacks),
        cmocka_unit_test(version_1_has_its_own_names_for_ten_stages),
        cmocka_unit_test(a_derived_stage_follows_its_stand_in_unless_it_is_given),
        cmocka_unit_test(what_is_written_reads_back),
        cmocka_unit_test(a_bad_profile_is_refused_with_its_line_and_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

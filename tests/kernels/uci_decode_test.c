#include "base/random.h"
#include "kernels/common/cpu/cpu.h"
#include "kernels/uci/cpu/decode.h"
#include "tests/support/test.h"

enum { MOST_CODED = 2 * BB_POLAR_MAX_SENT_BITS, WORDS = (BB_MAX_UCI_BITS + 31) / 32 };

struct block {
    struct bb_uci_code code;
    uint32_t words[WORDS];
    uint8_t coded[MOST_CODED];
    int8_t llrs[MOST_CODED];
};

static _Alignas(BB_CACHE_LINE) char scratch[BB_UCI_SCRATCH_BYTES];

static void send(struct block *block, struct bb_random *random, double amplitude, double noise)
{
    memset(block->words, 0, sizeof block->words);
    for (int i = 0; i < block->code.bits; i++)
        if (bb_random_below(random, 2))
            bb_bit_set(block->words, i);
    bb_uci_encode(block->code, block->words, block->coded);
    for (int i = 0; i < block->code.coded_bits; i++) {
        int bit = block->coded[i] == BB_UCI_Y ? block->coded[i - 1] : block->coded[i];
        double llr = (bit ? -amplitude : amplitude) + noise * bb_random_normal(random);
        block->llrs[i] = (int8_t)bb_clamp((int)lrint(llr), -127, 127);
    }
}

static struct bb_uci_code random_code(struct bb_random *random)
{
    static const int most_bits[] = {2, 11, 19, 60, 400, BB_MAX_UCI_BITS}, modulations[] = {1, 2, 4, 6, 8};
    struct bb_uci_code code = {1 + bb_random_below(random, most_bits[bb_random_below(random, BB_COUNT(most_bits))]), 0,
                               modulations[bb_random_below(random, BB_COUNT(modulations))]};
    int least = bb_uci_least_coded_bits(code.bits, code.bits_per_symbol);
    code.coded_bits =
        bb_min(least + bb_random_below(random, least << bb_random_below(random, 6)), bb_uci_most_coded_bits(code.bits));
    assert_true(bb_uci_code_is_valid(code));
    return code;
}

TEST(a_clean_codeword_comes_back_at_any_level)
{
    static struct block block;
    struct bb_random random = {1};
    for (int trial = 0; trial < 400; trial++) {
        block.code = random_code(&random);
        send(&block, &random, trial % 2 ? 127 : 4, 0);
        uint32_t words[WORDS] = {0};
        struct bb_uci_job job = {block.code, block.llrs, words, block.llrs, {0}};
        bb_cpu_best_loops()->decode_uci(&job, scratch);
        if (!job.decoded.ok || memcmp(words, block.words, sizeof words) != 0)
            fail_msg("%d bits as %d are lost", block.code.bits, block.code.coded_bits);
        assert_between(job.decoded.energy / (float)job.decoded.correlation, trial % 2 ? 126.9 : 3.9,
                       trial % 2 ? 127.1 : 4.1);
        for (int i = 0; block.code.bits > 2 && i < block.code.coded_bits; i++)
            assert_int_equal(block.llrs[i], block.coded[i] ? -1 : 1);
    }
}

TEST(every_instruction_set_decodes_noisy_llrs_alike)
{
    static struct block block;
    struct bb_random random = {2};
    for (int trial = 0; trial < 200; trial++) {
        block.code = random_code(&random);
        send(&block, &random, 60 * sqrt((double)block.code.bits / block.code.coded_bits),
             20 + bb_random_below(&random, 30));
        uint32_t expected[WORDS] = {0};
        struct bb_uci_job plain = {block.code, block.llrs, expected, NULL, {0}};
        bb_decode_uci_plain(&plain, scratch);
        for (int i = 1; bb_cpu_loops_at(i); i++) {
            uint32_t words[WORDS] = {0};
            struct bb_uci_job job = {block.code, block.llrs, words, NULL, {0}};
            bb_cpu_loops_at(i)->decode_uci(&job, scratch);
            assert_memory_equal(words, expected, sizeof words);
            assert_int_equal(job.decoded.ok, plain.decoded.ok);
            assert_int_equal(job.decoded.correlation, plain.decoded.correlation);
        }
    }
}

TEST(no_short_codeword_correlates_better_than_the_one_chosen)
{
    static struct block block;
    struct bb_random random = {3};
    for (int bits = 1; bits <= BB_UCI_MAX_SHORT_BITS; bits++) {
        block.code = (struct bb_uci_code){bits, 20 + 4 * bits, 2};
        send(&block, &random, 0, 30);
        struct bb_uci_job job = {block.code, block.llrs, block.words, NULL, {0}};
        bb_cpu_best_loops()->decode_uci(&job, scratch);
        for (uint32_t payload = 0; payload < 1u << bits; payload++) {
            bb_uci_encode(block.code, &payload, block.coded);
            int correlation = 0;
            for (int i = 0; i < block.code.coded_bits; i++)
                correlation += block.coded[i - (block.coded[i] == BB_UCI_Y)] ? -block.llrs[i] : block.llrs[i];
            assert_true(payload == block.words[0] ? correlation == job.decoded.correlation
                                                  : correlation <= job.decoded.correlation);
        }
    }
}

static double error_rate(struct bb_uci_code code, double eb_n0_db, int trials)
{
    static struct block block;
    struct bb_random random = {4};
    block.code = code;
    int errors = 0;
    for (int trial = 0; trial < trials; trial++) {
        send(&block, &random, 20 * sqrt(2 * pow(10, eb_n0_db / 10) * code.bits / code.coded_bits), 20);
        uint32_t words[WORDS] = {0};
        struct bb_uci_job job = {code, block.llrs, words, NULL, {0}};
        bb_cpu_best_loops()->decode_uci(&job, scratch);
        errors += !job.decoded.ok || memcmp(words, block.words, sizeof words) != 0;
    }
    return (double)errors / trials;
}

TEST(polar_codes_decode_at_a_low_snr)
{
    assert_between(error_rate((struct bb_uci_code){16, 288, 2}, 3, 600), 0, 0.03);
    assert_between(error_rate((struct bb_uci_code){64, 200, 2}, 2.5, 600), 0, 0.03);
    assert_between(error_rate((struct bb_uci_code){401, 1201, 2}, 1.8, 100), 0, 0.04);
}

TEST(zeros_are_no_codeword)
{
    static const int8_t zeros[100];
    for (int bits = 1; bits < 30; bits++) {
        uint32_t word;
        struct bb_uci_job job = {{bits, BB_COUNT(zeros), 2}, zeros, &word, NULL, {0}};
        bb_cpu_best_loops()->decode_uci(&job, scratch);
        assert_false(job.decoded.ok);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clean_codeword_comes_back_at_any_level),
        cmocka_unit_test(every_instruction_set_decodes_noisy_llrs_alike),
        cmocka_unit_test(no_short_codeword_correlates_better_than_the_one_chosen),
        cmocka_unit_test(polar_codes_decode_at_a_low_snr),
        cmocka_unit_test(zeros_are_no_codeword),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/support/test.h"

#include <float.h>

#include "base/denormals.h"

static uint32_t product_bits(float a, float b)
{
    volatile float operand = a;
    volatile union {
        float value;
        uint32_t bits;
    } product = {operand * b};
    return product.bits;
}

TEST(denormals_are_zero_until_the_mode_is_put_back)
{
    uint64_t usual = bb_flush_denormals();
    uint32_t result = product_bits(FLT_MIN, 0.5f), operand = product_bits(FLT_TRUE_MIN, 0x1p30f);
    bb_set_float_mode(usual);
    assert_int_equal(result, 0);
    assert_int_equal(operand, 0);
    assert_int_equal(product_bits(FLT_MIN, 0.5f), 1 << 22);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(denormals_are_zero_until_the_mode_is_put_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

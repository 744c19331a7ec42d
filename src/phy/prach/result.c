#include "phy/results.h"

void bb_prach_print(FILE *file, const char *cell_name, const struct bb_results *results, float gain_db)
{
    (void)file, (void)cell_name, (void)results, (void)gain_db;
}

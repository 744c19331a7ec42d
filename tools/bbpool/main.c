#include <string.h>

#include "base/file.h"
#include "base/options.h"
#include "base/util.h"
#include "tools/bbpool/commands.h"

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
    } commands[] = {{"decode", bb_decode_main}, {"encode", bb_encode_main},
                    {"radio", bb_radio_main},   {"inspect", bb_inspect_main},
                    {"bler", bb_bler_main},     {"bench", bb_bench_main},
                    {"plan", bb_plan_main},     {"calibrate", bb_calibrate_main},
                    {"doctor", bb_doctor_main}, {"demo", bb_demo_main},
                    {"mac", bb_mac_main}};
    bb_file_guard();
    for (int i = 0; argc > 1 && i < BB_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);

    const struct bb_command command = {
        .name = "bbpool",
        .usage = "decode|encode|radio|mac|inspect|bler|bench|plan|calibrate|doctor|demo [ARGUMENTS]",
        .about = "Commands:\n"
                 "  decode CONFIG RECORDING   print the uplink blocks in a SigMF recording or a capture\n"
                 "  encode CONFIG BLOCKS      turn downlink blocks into a SigMF recording or a capture\n"
                 "  radio CONFIG              stand in for the radios and their users\n"
                 "  mac CONFIG                drive a cell over FAPI, and check every byte\n"
                 "  inspect CAPTURE           say what a capture holds, and which keys would suit it\n"
                 "  bler CONFIG               measure the block error rate against SNR\n"
                 "  bench [CASE...]           time each stage, and the whole chain\n"
                 "  plan CONFIG               model how many cells a pool holds, under each policy\n"
                 "  calibrate                 write a profile of a device, for plan\n"
                 "  doctor [CONFIG]           check this host, and say what to change\n"
                 "  demo [CONFIG]             run a daemon and a radio, and compare the blocks\n\n"
                 "'bbpool COMMAND --help' describes one.",
        .options = (const struct bb_option[]){{0}},
        .least_operands = 1,
        .most_operands = 1,
    };
    int status;
    if (bb_options_parse(&command, bb_min(argc, 2), argv, &status) < 0)
        return status;
    struct bb_error error;
    bb_error_set(
        &error, BB_INVALID,
        "there is no command '%s'; there are decode, encode, radio, mac, inspect, bler, bench, plan, calibrate, "
        "doctor and demo",
        argv[1]);
    return bb_report_error(&error);
}

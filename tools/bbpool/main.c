#include <string.h>

#include "base/file.h"
#include "base/util.h"
#include "tools/bbpool/commands.h"

static bool refuse(char *const *operands, struct bb_error *error)
{
    return bb_invalid(error,
                      "there is no command '%s'; there are decode, encode, radio, mac, inspect, bler, bench, plan, "
                      "calibrate, doctor, demo and worker",
                      operands[0]);
}

int main(int argc, char **argv)
{
    static const struct bb_command *const commands[] = {&bb_decode_command, &bb_encode_command,  &bb_radio_command,
                                                        &bb_mac_command,    &bb_inspect_command, &bb_bler_command,
                                                        &bb_bench_command,  &bb_plan_command,    &bb_calibrate_command,
                                                        &bb_doctor_command, &bb_demo_command,    &bb_worker_command};
    bb_file_guard();
    for (int i = 0; argc > 1 && i < BB_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i]->name + strlen("bbpool ")) == 0)
            return bb_command_main(commands[i], argc - 1, argv + 1);

    const struct bb_command command = {
        .name = "bbpool",
        .usage = "decode|encode|radio|mac|inspect|bler|bench|plan|calibrate|doctor|demo|worker [ARGUMENTS]",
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
                 "  demo [CONFIG]             run a daemon and a radio, and compare the blocks\n"
                 "  worker                    as an MPI rank, lend this host's devices to rank 0\n\n"
                 "'bbpool COMMAND --help' describes one.",
        .options = (const struct bb_option[]){{0}},
        .operands = {1, 1},
        .run = refuse,
    };
    return bb_command_main(&command, bb_min(argc, 2), argv);
}

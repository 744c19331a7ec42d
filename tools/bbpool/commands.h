/* The commands of `bbpool`. Each takes its own name as argv[0], and returns the exit status. */
#ifndef BB_TOOLS_COMMANDS_H
#define BB_TOOLS_COMMANDS_H

int bb_decode_main(int argc, char **argv);
int bb_encode_main(int argc, char **argv);
int bb_radio_main(int argc, char **argv);
int bb_mac_main(int argc, char **argv);
int bb_inspect_main(int argc, char **argv);
int bb_bler_main(int argc, char **argv);
int bb_bench_main(int argc, char **argv);
int bb_plan_main(int argc, char **argv);
int bb_calibrate_main(int argc, char **argv);
int bb_doctor_main(int argc, char **argv);
int bb_demo_main(int argc, char **argv);

#endif

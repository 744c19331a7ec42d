/* What a reader of files calls many times in each slot, so that its thread can also keep the devices busy. */
#ifndef BB_RECORDING_MEANWHILE_H
#define BB_RECORDING_MEANWHILE_H

/* All zeros does nothing. It must not call the reader. */
struct bb_meanwhile {
    void (*run)(void *context);
    void *context;
};

static inline void bb_meanwhile_run(struct bb_meanwhile meanwhile)
{
    if (meanwhile.run)
        meanwhile.run(meanwhile.context);
}

#endif

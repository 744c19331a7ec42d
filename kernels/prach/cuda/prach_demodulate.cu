/* `prach_demodulate`: a block for each antenna and segment of each occasion, with one kernel for each length of
 * sequence. It gathers a chunk of samples at a time in shared memory, and teams of threads filter them. */
#include "kernels/ofdm/cuda/stockham.cuh"
#include "kernels/prach/demodulate.h"
#include "kernels/prach/unpack.h"

enum { TEAM = BB_PRACH_PADDING, CHUNK = 2304 };
static_assert(CHUNK >= 2 * BB_PRACH_SPREAD * BB_MAX_PRACH_DECIMATION + 2 * BB_MAX_PRACH_DECIMATION, "several outputs");

/* Shared memory has the decimated period, where it is also transformed; then the taps; and then the chunk. */
static size_t shared_bytes(int size)
{
    return bb_stockham_bytes(2 * size) + (BB_MAX_PRACH_TAPS + CHUNK) * sizeof(bb_complex);
}

BB_DEVICE bb_complex sample_at(const bb_cell *cell, const char *samples, int index)
{
    if (cell->sample_format == BB_SAMPLES_CF32) {
        float2 sample = __ldg((const float2 *)samples + index);
        return bb_cmake(sample.x, sample.y);
    }
    short2 sample = __ldg((const short2 *)samples + index);
    return bb_cmake(sample.x, sample.y);
}

/* Adds up a segment's repetitions. A thread has the same places in each. False if the slot has none of the samples. */
template <int THREADS>
BB_DEVICE bool gather(const bb_work &work, const bb_planned_prach *own, int antenna, int segment, int first, int count,
                      bb_complex *chunk)
{
    bool any = false;
    for (int i = bb_thread(); i < count; i += THREADS)
        chunk[i] = bb_cmake(0, 0);
    for (int fold = 0; fold < own->folds; fold++)
        for (int done = 0; done < count;) {
            bb_sample_run run =
                bb_prach_run(&work, own, antenna, segment * own->folds + fold, first + done, count - done);
            any |= run.first != nullptr;
            for (int i = (bb_thread() - done) & (THREADS - 1); run.first && i < run.count; i += THREADS)
                chunk[done + i] = bb_cadd(chunk[done + i], sample_at(&work.cell, run.first, i));
            done += run.count;
        }
    return any;
}

/* Returns the thread's part of the samples' energy. */
template <int THREADS>
BB_DEVICE float decimate(const bb_work &work, const bb_planned_prach *own, int antenna, int segment,
                         bb_complex *decimated, bb_complex *taps, bb_complex *chunk)
{
    int width = bb_prach_taps(own), phases = bb_prach_phases(own), outputs = 2 * own->size;
    int at_once = (CHUNK - width) * outputs / own->period, lane = bb_thread() % TEAM;
    float energy = 0;
    for (int i = bb_thread(); i < phases * width; i += THREADS)
        taps[i] = bb_prach_tap(own, i / width, i % width);
    for (int start = 0; start < outputs; start += at_once) {
        int end = bb_min(start + at_once, outputs), first = bb_prach_first_tapped(own, start);
        bool any = gather<THREADS>(work, own, antenna, segment, first,
                                   bb_prach_first_tapped(own, end - 1) + width - first, chunk);
        __syncthreads();
        for (int i = bb_thread(); i < bb_prach_first_tapped(own, end) - first; i += THREADS)
            energy += bb_cpower(chunk[i]);
        for (int base = start; base < end; base += THREADS / TEAM) {
            int output = base + bb_thread() / TEAM;
            const bb_complex *samples = chunk + (bb_prach_first_tapped(own, bb_min(output, end - 1)) - first);
            bb_complex sum = bb_cmake(0, 0);
            for (int i = lane; any && i < width; i += TEAM)
                sum = bb_add_product(sum, taps[(output & (phases - 1)) * width + i], samples[i]);
            sum = bb_team_sum<TEAM>(sum);
            if (lane == 0 && output < end)
                decimated[output] = sum;
        }
        __syncthreads();
    }
    return energy;
}

template <int SIZE>
BB_KERNEL void demodulate(const bb_work &work, int first_antenna, int most_segments)
{
    constexpr int THREADS = 2 * SIZE / BB_RADIX;
    const bb_planned_prach *own = &bb_plan_prachs(work.plan)[(int)blockIdx.y / most_segments];
    int antenna = first_antenna + (int)blockIdx.x, segment = (int)blockIdx.y % most_segments;
    float *row =
        own->size == SIZE && segment < own->segments ? bb_prach_destination(&work, own, antenna, segment) : nullptr;
    if (!row)
        return;
    if (work.cell.split == BB_SPLIT_7_2) {
        for (int bin = bb_thread(); bin < own->half; bin += THREADS)
            bb_prach_unpack_bin(&work, own, antenna, segment, bin);
        return;
    }
    bb_complex *shared = (bb_complex *)bb_dynamic_shared(), *taps = shared + bb_stockham_place(2 * SIZE);
    bool has_samples = bb_prach_segment_samples(own, segment) > 0;
    float energy = 0;
    if (has_samples) {
        energy = decimate<THREADS>(work, own, antenna, segment, shared, taps, taps + BB_MAX_PRACH_TAPS);
        bb_complex values[BB_RADIX];
#pragma unroll
        for (int i = 0; i < BB_RADIX; i++)
            values[i] = shared[bb_thread() + i * THREADS];
        energy = bb_block_sum<THREADS>(bb_cmake(energy, 0)).re / (float)(own->folds * own->folds);
        bb_stockham(values);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < BB_RADIX; i++)
            shared[bb_thread() + i * THREADS] = values[i];
        __syncthreads();
    }
    for (int i = bb_thread(); i < bb_prach_row_values(own->half); i += THREADS) {
        int bin = i < own->half ? i : i - own->half;
        float value = i == 2 * own->half ? energy : 0;
        if (has_samples && bin < own->length) {
            bb_complex both = shared[bb_prach_place_of_bin(own, bin)];
            value = (i < own->half ? both.re : both.im) *
                    (bb_prach_scale(own) * bb_prach_tables_of(&work, own)->gains[bin]);
        }
        for (int part = 0; part < own->earlier_count; part++)
            if (own->earlier[part].segment == segment)
                value += bb_prach_page_row(&work, own->earlier[part].page, antenna)[i];
        row[i] = value;
    }
}

template <int SIZE>
static constexpr auto KERNEL = bb_kernel_of<demodulate<SIZE>, 2 * SIZE / BB_RADIX, 1>;

template <int SIZE>
static auto call(const bb_cuda_item *item)
{
    int occasions = item->plan->lists[BB_PRACH].count, segments = 0;
    for (const bb_planned_prach *own = bb_plan_prachs(item->plan); own < bb_plan_prachs(item->plan) + occasions; own++)
        segments = own->size == SIZE ? bb_max(segments, own->segments) : segments;
    return KERNEL<SIZE>(dim3(item->range.count, occasions * segments), 2 * SIZE / BB_RADIX, shared_bytes(SIZE),
                        item->range.first, segments);
}

template <int SIZE>
static bool prepare_for(bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(KERNEL<SIZE>, 2 * SIZE / BB_RADIX, shared_bytes(SIZE), 0.5f, needs, error);
}

static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return prepare_for<BB_PRACH_SHORT_SIZE>(needs, error) && prepare_for<BB_PRACH_LONG_SIZE>(needs, error);
}

const bb_cuda_stage bb_cuda_prach_demodulate_stage = {
    prepare, bb_launch_batch<call<BB_PRACH_SHORT_SIZE>, call<BB_PRACH_LONG_SIZE>>};

// The reference engine on a GPU. Row sums are exact products of bytes on the tensor cores. Every float32
// operation is the reference's, in its order, and must be compiled with --fmad=false to give its bits.
//
// Macros: LAW is the ADC's, DEVIATES says that cells have errors, and DECAYS that their ages matter.

typedef unsigned int u32;
typedef long long i64;

enum Law { ROUND, THRESHOLDS, APPROXIMATE, MODULATE };

// A warp takes 32 vectors and 16 matrix rows. Each thread owns the products of 4 vectors and 4 rows.
#define FOUR(i) _Pragma("unroll") for (int i = 0; i < 4; i++)
#define EACH_PRODUCT FOUR(v) FOUR(r)

// What the host passes: engine.py fills the same fields in the same order.
struct Job {
    // The matrix. A line's values are indexed [tile][line], and the ADCs' [tile][parameter][line].
    const u32* stored;      // [tile][plane][padded row][word]
    const uint4* deviation; // [tile][plane][8 padded rows][4 words][4 loads][32 threads]
    const float *deviation_step, *gain, *offset, *adc;
    const u32* line_keys;
    const float *lo, *scale;                     // [conversion][plane]
    const i64 *steps, *shifts, *offsets;         // the recombination; `steps` may have one row and one tile
    const i64 *plane_of_cycle, *widths;
    i64 rows, padded_rows, tiles, words, planes, array_rows, arrays, cells_a_column, input_planes;
    i64 conversions, integrate, resample, top, parameters, step_rows, step_tiles, fraction_bits;
    double noise, decay;
    // The batch. A cycle's values are indexed [tile][vector][cycle]. A null pointer skips a stage.
    const u32* inputs; // [tile][input plane][vector][word]
    const u32 *key_low, *key_high;
    const float* phase;
    const int* refreshed;
    const float *cycle_charge, *cycle_gain, *reference;
    const i64* input_terms;
    i64* products;
    unsigned short* codes;
    unsigned long long* clipped;
    i64 vectors;
};

// Slices vectors into bit planes, a warp to a word. An XOR pair is two cells, with opposite inputs.
extern "C" __global__ void slice(const u32* applied, u32* inputs, int vectors, int width, int columns,
                                 int cells_a_column, int planes, bool unary) {
    int word = blockIdx.y, words = gridDim.y, tile = blockIdx.z;
    int vector = blockIdx.x * blockDim.y + threadIdx.y, cell = 32 * word + threadIdx.x;
    if (vector >= vectors) return;
    int column = cell / cells_a_column, place = tile * columns + column;
    bool used = column < columns && place < width, inverted = cell % cells_a_column;
    u32 x = used ? applied[(i64)vector * width + place] : 0;
    for (int plane = 0; plane < planes; plane++) {
        bool one = unary ? plane < x : x >> plane & 1;
        u32 bits = __ballot_sync(~0u, used && one != inverted);
        if (threadIdx.x == 0) inputs[(((i64)tile * planes + plane) * vectors + vector) * words + word] = bits;
    }
}

// `normal` and `inverse_cdf` of numerics/draws.py.
__device__ float normal(u32 low, u32 high, u32 line) {
    u32 h = (line ^ low) * 0x9E3779B1u;
    h = ((h ^ h >> 16) + high) * 0x21F0AAADu;
    h = (h ^ h >> 15) * 0x735A2D97u;
    h ^= h >> 15;
    u32 p = __float_as_uint((float)(int)(h & 0x7FFFFFFF) + 0.5f);
    float m = __uint_as_float(p & 0x007FFFFF | 0x3F800000) - 1.0f;
    float log2_mantissa =
        m * (1.4418359f + m * (-0.70837215f + m * (0.41355505f + m * (-0.19126251f + m * 0.04424374f))));
    float s = __fsqrt_rn((158.0f - (float)(int)(p >> 23)) + (0.84f - log2_mantissa));
    float z = s * (1.9993521f + s * (-0.30205967f + s * (0.068070834f + s * (-0.0083101485f + s * 0.00041728375f))));
    return __uint_as_float(__float_as_uint(z - 1.6255184f) ^ h & 0x80000000);
}

// Bit `bit` of each of a word's bytes, as four bytes. The host puts the cells' errors in the same order.
__device__ u32 bytes(u32 word, int bit) { return word >> bit & 0x01010101; }

// Adds 32 cells to the warp's sums. `x` holds this thread's inputs for each of its vectors, and `cells` its
// charges for each half of the warp's rows.
__device__ void multiply(int (&sums)[4][4], const uint2 (&x)[4], const uint2 (&cells)[2]) {
    FOUR(quarter) {
        int v = quarter & 2, half = quarter & 1, r = 2 * half;
        asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+r"(sums[v][r]), "+r"(sums[v][r + 1]), "+r"(sums[v + 1][r]), "+r"(sums[v + 1][r + 1])
            : "r"(x[v].x), "r"(x[v + 1].x), "r"(x[v].y), "r"(x[v + 1].y), "r"(cells[half].x), "r"(cells[half].y));
    }
}

// The charges that conducting cells put on this thread's lines in one cycle.
__device__ void add_up_cells(const Job& job, float (&q)[4][4], int tile, int plane, int input_plane,
                             int first_row, const int (&vectors)[4], const int (&cycles)[4]) {
    int lane = threadIdx.x, words = job.words, width = job.widths[tile];
    i64 matrix = (tile * job.planes + plane) * job.padded_rows + first_row;
    const u32* inputs = job.inputs + (tile * job.input_planes + input_plane) * job.vectors * words;
    const u32* stored = job.stored + (matrix + lane / 4) * words;
    const uint4* deviation = job.deviation + matrix * words * 4 + lane;
    int counts[4][4] = {}, deviations[4][4] = {}, waiting[4][4] = {};
    for (int start = 0; 32 * start < width; start += 4) {
        int word = start + lane % 4;
        u32 in[4], late[4], held[2] = {stored[word], stored[8 * words + word]};
        FOUR(v) in[v] = inputs[vectors[v] * words + word];
        if (DECAYS) FOUR(v) {
            int reached = job.refreshed[cycles[v]] * (int)job.cells_a_column - 32 * word;
            late[v] = reached >= 32 ? 0 : in[v] & ~0u << max(reached, 0);
        }
        FOUR(step) {
            uint2 x[4], cells[2], high[2];
            FOUR(v) x[v] = {bytes(in[v], 2 * step), bytes(in[v], 2 * step + 1)};
            for (int h = 0; h < 2; h++) cells[h] = {bytes(held[h], 2 * step), bytes(held[h], 2 * step + 1)};
            multiply(counts, x, cells);
            if (DECAYS) {
                uint2 unrefreshed[4];
                FOUR(v) unrefreshed[v] = {bytes(late[v], 2 * step), bytes(late[v], 2 * step + 1)};
                multiply(waiting, unrefreshed, cells);
            }
            if (DEVIATES) {  // an error is a low byte plus 128 times a high one
                for (int h = 0; h < 2; h++) {
                    uint4 both = deviation[32 * (h * words + start + step)];
                    cells[h] = {both.x, both.y}, high[h] = {both.z, both.w};
                }
                multiply(deviations, x, cells);
                FOUR(v) x[v] = {x[v].x << 7, x[v].y << 7};
                multiply(deviations, x, high);
            }
        }
    }
    float step = job.deviation_step[tile], decay = job.decay;
    EACH_PRODUCT {
        float count = q[v][r] = counts[v][r];
        if (DEVIATES) q[v][r] += (float)deviations[v][r] * step;
        if (DECAYS) q[v][r] -= (count * job.phase[cycles[v]] + (float)waiting[v][r]) * decay;
    }
}

// What the lines do to those charges. A cycle's `charge` and `gain` are null where they change nothing.
__device__ void add_line_errors(const Job& job, float (&q)[4][4], int tile, const int (&lines)[4],
                                const int (&cycles)[4]) {
    i64 first = tile * job.rows * job.planes;
    float noise = job.noise;
    if (job.cycle_charge) EACH_PRODUCT q[v][r] = (q[v][r] + job.cycle_charge[cycles[v]]) * job.cycle_gain[cycles[v]];
    if (job.gain) EACH_PRODUCT q[v][r] = q[v][r] * job.gain[first + lines[r]] + job.offset[first + lines[r]];
    if (noise != 0) EACH_PRODUCT {
        q[v][r] += normal(job.key_low[cycles[v]], job.key_high[cycles[v]], job.line_keys[lines[r]]) * noise;
    }
    if (job.reference) EACH_PRODUCT q[v][r] -= job.reference[cycles[v] * job.arrays + lines[r] / (int)job.array_rows];
}

// One cycle of a delta-sigma modulator.
__device__ void integrate(float& level, int& ones, float x, float retained, float scale) {
    level = level * retained + x;
    if (level >= scale) level -= scale, ones++;
}

// The code of an input in LSB. A modulator has `code` ones so far, and `x` is its residue.
__device__ int convert(const Job& job, const float* adc, float x, int code, bool& clipped) {
    i64 lines = job.rows * job.planes;
    int top = job.top;
    float rest = LAW == MODULATE ? x : x + 0.5f;
    clipped = rest < 0 || rest >= top + 1;
    if (LAW == ROUND) return min(max(__float2int_rd(rest), 0), top);
    if (LAW == THRESHOLDS)
        for (int step = (top + 1) / 2; step; step /= 2) code += step * (x >= adc[(code + step - 1) * lines]);
    if (LAW == APPROXIMATE)
        for (int bit = 0; bit < job.parameters; bit++) {
            float weight = adc[bit * lines];
            code *= 2;
            if (rest >= weight) rest -= weight, code++;
        }
    if (LAW == MODULATE) {
        float level = 0, residue = x * adc[0], retained = adc[lines];
        code *= job.resample;
        for (int cycle = 0; cycle < job.resample; cycle++) integrate(level, code, residue, retained, top + 1);
        clipped |= code > top;
    }
    return min(code, top);
}

// A block's four warps take 128 vectors and the same 16 rows, whose cells they share in the cache.
extern "C" __global__ __launch_bounds__(128, BLOCKS) void multiply_and_convert(const Job job) {
    int lane = threadIdx.x, first_row = 16 * blockIdx.x, first_vector = 128 * blockIdx.y + 32 * threadIdx.y;
    if (first_vector >= job.vectors) return;
    // Threads beyond an edge repeat the last vector or row, and write nothing.
    int vectors[4], rows[4], clipped = 0;
    u32 inside = 0;
    FOUR(v) vectors[v] = first_vector + 8 * v + lane / 4;
    FOUR(r) rows[r] = first_row + r / 2 * 8 + lane % 4 * 2 + r % 2;
    EACH_PRODUCT inside |= (vectors[v] < job.vectors && rows[r] < job.rows) << 4 * v + r;
    FOUR(i) vectors[i] = min(vectors[i], (int)job.vectors - 1), rows[i] = min(rows[i], (int)job.rows - 1);

    i64 totals[4][4] = {}, all_lines = job.rows * job.planes;
    for (int tile = 0; tile < job.tiles; tile++)
    for (int plane = 0; plane < job.planes; plane++)
    for (int j = 0; j < job.conversions; j++) {
        const float* adcs = job.adc + tile * job.parameters * all_lines;
        float lo = job.lo[j * job.planes + plane], scale = job.scale[j * job.planes + plane], x[4][4];
        int lines[4], codes[4][4] = {}, length = LAW == MODULATE ? job.integrate : 1;
        FOUR(r) lines[r] = rows[r] * (int)job.planes + plane;
        EACH_PRODUCT x[v][r] = length * 0.5f;
        for (int cycle = j * length; cycle < (j + 1) * length; cycle++) {
            float q[4][4];
            int cycles[4];
            FOUR(v) cycles[v] = (tile * (int)job.vectors + vectors[v]) * (int)job.conversions * length + cycle;
            add_up_cells(job, q, tile, plane, job.plane_of_cycle[cycle], first_row, vectors, cycles);
            add_line_errors(job, q, tile, lines, cycles);
            EACH_PRODUCT {
                float input = (q[v][r] - lo) * scale;
                if (LAW == MODULATE) integrate(x[v][r], codes[v][r], input, adcs[all_lines + lines[r]], job.top + 1);
                else x[v][r] = input;
            }
        }
        u32 outside = 0;
        EACH_PRODUCT {
            bool out;
            codes[v][r] = convert(job, adcs + lines[r], x[v][r], codes[v][r], out);
            outside |= out << 4 * v + r;
        }
        clipped += __popc(outside & inside);
        if (job.codes) {
            EACH_PRODUCT if (inside >> 4 * v + r & 1) {
                i64 line = ((vectors[v] * job.rows + rows[r]) * job.tiles + tile) * job.planes + plane;
                job.codes[line * job.conversions + j] = codes[v][r];
            }
        } else FOUR(r) {
            int which = min(rows[r], (int)job.step_rows - 1) * (int)job.step_tiles + min(tile, (int)job.step_tiles - 1);
            i64 step = job.steps[(which * job.planes + plane) * job.conversions + j] << plane + job.shifts[j];
            FOUR(v) totals[v][r] += step * (u32)codes[v][r];
        }
    }
    if (job.products) EACH_PRODUCT if (inside >> 4 * v + r & 1) {
        i64 total = totals[v][r] + job.offsets[rows[r]] + (job.input_terms ? job.input_terms[vectors[v]] : 0);
        job.products[vectors[v] * job.rows + rows[r]] = total >> job.fraction_bits;
    }
    clipped = __reduce_add_sync(~0u, clipped);
    if (job.clipped && lane == 0) atomicAdd(job.clipped, (unsigned long long)clipped);
}

/* ---- Products: y is x times `rows` rows of a matrix, from row `first` on ---- */

% for kind, type, read in [("floats", "float", "weights[i]"), ("halves", "uint16_t", "from_half(weights[i])")] if kind in products
struct {{ kind }} {
    int columns;
    const {{ type }} *weights; /* [rows][columns] */
};

static void multiply_{{ kind }}(const struct {{ kind }} *m, int first, int rows, const float *x, float *y)
{
    const {{ type }} *weights = m->weights + first * m->columns;
    for (int row = 0; row < rows; row++, weights += m->columns) {
        float sum = 0.0f;
        for (int i = 0; i < m->columns; i++) sum += {{ read }} * x[i];
        y[row] = sum;
    }
}

% endfor
% if "packed" in products
/* A weight has a bit in each plane, and is the sum over them of scale * (offset + factor * bit).
 * Columns come in segments that share their scales, and within those in blocks of 32. */
struct packed {
    int rows, segments, planes;
    int scale_sets;         /* 1, or one for each plane */
    const uint16_t *widths; /* [segments] */
    const uint8_t *bits;    /* [blocks][planes][rows][4] */
    const float *offsets;   /* [planes] */
    const float *factors;   /* [planes] */
    const float *scales;    /* [segments][scale_sets][rows] */
};

/* The sum of each subset of three inputs, on top of `base`. */
static inline void eight_sums(int32_t *sums, int32_t base, int32_t x, int32_t y, int32_t z)
{
    sums[0] = base, sums[1] = base + x, sums[2] = base + y, sums[3] = base + x + y;
    for (int n = 0; n < 4; n++) sums[4 + n] = sums[n] + z;
}

/* The sum of each subset of eight inputs, of which `count` exist, in whole steps. */
static void tabulate(int32_t table[256], const float *x, int count, float steps)
{
    int32_t w[8], high[8];
    for (int i = 0; i < 8; i++) w[i] = i < count ? (int32_t)(x[i] * steps) : 0;
    eight_sums(high, 0, w[5], w[6], w[7]);
    for (int n = 0; n < 8; n++, table += 32) {
        eight_sums(table, high[n], w[0], w[1], w[2]);
        eight_sums(table + 8, table[0] + w[3], w[0], w[1], w[2]);
        eight_sums(table + 16, table[0] + w[4], w[0], w[1], w[2]);
        eight_sums(table + 24, table[8] + w[4], w[0], w[1], w[2]);
    }
}

/* Adds a block to each row's sum. One look-up stands for eight multiplications and additions. */
static void look_up(int32_t tables[4][256], const uint8_t *bits, int rows, int32_t *sums, int anew)
{
    const int32_t *a = tables[0], *b = tables[1], *c = tables[2], *d = tables[3];
    if (anew) {
        for (int row = 0; row < rows; row++, bits += 4) {
            sums[row] = a[bits[0]] + b[bits[1]] + c[bits[2]] + d[bits[3]];
        }
    } else {
        for (int row = 0; row < rows; row++, bits += 4) {
            sums[row] += a[bits[0]] + b[bits[1]] + c[bits[2]] + d[bits[3]];
        }
    }
}

static void multiply_packed(qtl_work *work, const struct packed *m, int first, int rows,
                            const float *x, float *y)
{
    for (int segment = 0, block = 0; segment < m->segments; x += m->widths[segment++]) {
        const int width = m->widths[segment];

        /* The inputs' sizes add up to 2^30 steps, so no sum overflows. */
        float total = 0.0f, size = 1e-20f;
        for (int i = 0; i < width; i++) total += x[i], size += abs_of(x[i]);
        const float step = size / 1073741824.0f;
        const int usable = all_finite(&size, 1) ? width : 0;

        for (int column = 0; column < width; column += 32) {
            for (int n = 0, at = column; n < 4; n++, at += 8) {
                tabulate(work->tables[n], at < width ? x + at : x, usable - at, 1.0f / step);
            }
            for (int plane = 0; plane < m->planes; plane++, block++) {
                const uint8_t *bits = m->bits + 4 * (block * m->rows + first);
                look_up(work->tables, bits, rows, work->sums + plane * rows, !column);
            }
        }

        for (int plane = 0; plane < m->planes; plane++) {
            const int set = segment * m->scale_sets + plane % m->scale_sets;
            const float *scales = m->scales + set * m->rows + first;
            const int32_t *sums = work->sums + plane * rows;
            const float base = m->offsets[plane] * total, factor = m->factors[plane] * step;
            if (!segment && !plane) {
                for (int i = 0; i < rows; i++) y[i] = scales[i] * (base + factor * (float)sums[i]);
            } else {
                for (int i = 0; i < rows; i++) y[i] += scales[i] * (base + factor * (float)sums[i]);
            }
        }
    }
}

% endif

/* ---- Characters, by tables taken from Python's own ---- */

/* A table's rows are `size` words. The first has a code point above 11 bits of other data. */
#define TABLE(table, size) table, (int)(sizeof table / sizeof *table) / (size), size

/* The last row that starts at or below c, or else the first row. */
static const uint32_t *row_for(uint32_t c, const uint32_t *table, int rows, int size)
{
    while (rows > 1) {
        const int half = rows / 2;
        if (table[half * size] >> 11 <= c) table += half * size;
        rows -= half;
    }
    return table;
}

/* Puts what c becomes in `out`, and returns how many characters that is. A row stands for a run
 * of characters that shift alike; its data is the run's length, and whether it skips every other. */
static int translate(uint32_t c, uint32_t out[3], const uint32_t *table, int rows, int size)
{
    const uint32_t *run = row_for(c, table, rows, size);
    const uint32_t along = c - (run[0] >> 11), length = run[0] >> 1 & 1023, skips = run[0] & 1;
    out[0] = c;
    if (along >> skips >= length || (along & skips)) return 1;
    out[0] = run[1] + along, out[1] = run[2], out[2] = run[3];
    return !out[0] ? 0 : !out[1] ? 1 : !out[2] ? 2 : 3;
}

/* Reads one character, or returns 0 at bytes that are not UTF-8. */
static uint32_t decode(const char **text)
{
    static const uint32_t least[4] = {0, 0x80, 0x800, 0x10000};
    uint32_t c = (uint8_t)*(*text)++;
    if (c < 0x80) return c;
    if (c < 0xc0 || c > 0xf4) return 0;
    const int more = c < 0xe0 ? 1 : c < 0xf0 ? 2 : 3;
    c &= 0x3fu >> more;
    for (int n = 0; n < more; n++) {
        if (((uint8_t)**text & 0xc0) != 0x80) return 0;
        c = c << 6 | ((uint8_t)*(*text)++ & 0x3f);
    }
    return c < least[more] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff) ? 0 : c;
}

/* Adds c to the `length` bytes of work->spelling. Returns the new length, even if it is too long. */
static int spell(qtl_work *work, int length, uint32_t c)
{
    static const uint8_t leads[4] = {0, 0xc0, 0xe0, 0xf0};
    const int more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    if (length + more < QTL_MAX_CHARACTERS) {
        for (int n = more; n > 0; n--, c >>= 6) work->spelling[length + n] = 0x80 | (c & 0x3f);
        work->spelling[length] = (uint8_t)(leads[more] | c);
    }
    return length + more + 1;
}


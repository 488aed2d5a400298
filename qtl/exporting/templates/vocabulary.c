/* ---- From a word to its vector ---- */

/* The entries are sorted. Each starts with a byte: how many bytes it shares with the one before,
 * and how many follow, where 15 means that the next two bytes tell. A block's first shares none. */
struct search {
    const uint8_t *key, *next;
    int length; /* of the key */
    int common; /* bytes that it shares with the last entry found not to be above it */
    int starts; /* whether those are all of that entry */
};

/* Reads the next entry. Returns whether it is above the key. */
static int next_is_above(struct search *s)
{
    const int shared = *s->next >> 4;
    int rest = *s->next++ & 15;
    if (rest == 15) rest = s->next[0] << 8 | s->next[1], s->next += 2;
    const uint8_t *own = s->next;
    s->next += rest;
    if (shared > s->common) return s->starts = 0; /* it differs from the key as the last one did */

    int n = 0;
    while (n < rest && shared + n < s->length && own[n] == s->key[shared + n]) n++;
    if (n < rest && (shared + n == s->length || own[n] > s->key[shared + n])) return 1;
    s->common = shared + n, s->starts = n == rest;
    return 0;
}

/* The place of the longest entry that starts the key, or -1. `length` becomes the entry's. */
static int longest_entry(const uint8_t *key, int *length)
{
    enum { ENTRIES = {{ vocabulary.entries }}, PER_BLOCK = {{ vocabulary.block }} };
    for (;;) {
        struct search s = {key, 0, *length, 0, 0};
        int block = 0;
        for (int blocks = (ENTRIES + PER_BLOCK - 1) / PER_BLOCK; blocks > 1; blocks -= blocks / 2) {
            s.next = qtl_entries + qtl_entry_blocks[block + blocks / 2];
            if (!next_is_above(&s)) block += blocks / 2;
        }
        s.next = qtl_entries + qtl_entry_blocks[block], s.common = 0;
        int place = block * PER_BLOCK;
        while (place < ENTRIES && !next_is_above(&s)) place++;
        if (!place) return -1;
        *length = s.common; /* no entry shares more with the key and is below it */
        if (s.starts) return place - 1;
    }
}

static void add_entry(float *x, int place)
{
% if vocabulary.bits == 32
    for (int i = 0; i < {{ program.inputs }}; i++) x[i] += qtl_vectors[place * {{ program.inputs }} + i];
% else
    enum { BITS = {{ vocabulary.bits }}, PLANE_BYTES = {{ (program.inputs + 7) // 8 }} };
    const uint8_t *planes = qtl_vector_codes + place * BITS * PLANE_BYTES;
    const float scale = from_half(qtl_vector_scales[place]);
    for (int i = 0; i < {{ program.inputs }}; i++) {
        int code = 0;
        for (int bit = 0; bit < BITS; bit++) {
            code |= (planes[bit * PLANE_BYTES + i / 8] >> i % 8 & 1) << bit;
        }
        x[i] += qtl_vector_mean[i] + scale * qtl_vector_levels[code];
    }
% endif
}

% if not closed
/* Adds the word's pieces to work->word: in lower case, the longest that fits first. */
static int add_word(qtl_work *work, int word)
{
    int length = spell(work, 0, {{ "%#x"|format(pieces.WORD_START|ord) }}); /* the mark of a word's start */
    for (int at = work->starts[word]; at < work->ends[word]; at++) {
        uint32_t lower[3];
        const int count = translate(work->text[at], lower, TABLE(qtl_unicode_lower, 4));
        for (int n = 0; n < count; n++) length = spell(work, length, lower[n]);
    }
    if (length > QTL_MAX_CHARACTERS) return QTL_TOO_LONG;
    for (int at = 0; at < length;) {
        int taken = length - at;
        const int place = longest_entry(work->spelling + at, &taken);
        if (place >= 0) add_entry(work->word, place);
        at += place >= 0 && taken ? taken : 1;
    }
    return QTL_OK;
}

% else
enum { IS_PUNCTUATION = 1, IS_CASED = 2, IS_LOOKED_PAST = 4 };

static int role(uint32_t c) { return *row_for(c, TABLE(qtl_unicode_roles, 1)) & 2047; }

/* Whether a word has a cased letter next to `at`, on the side that `step` leads to. */
static int cased_beside(const qtl_work *work, int word, int at, int step)
{
    for (at += step; at >= work->starts[word] && at < work->ends[word]; at += step) {
        if (!(role(work->text[at]) & IS_LOOKED_PAST)) return role(work->text[at]) & IS_CASED;
    }
    return 0;
}

enum { NO_ENTRY = -1, NO_ROOM = -2 };

/* The word's entry, as it is written or else in lower case, where a last sigma has its own form. */
static int entry_of(qtl_work *work, int word)
{
    for (int lowered = 0; lowered < 2; lowered++) {
        int length = 0;
        for (int at = work->starts[word]; at < work->ends[word]; at++) {
            uint32_t c[3] = {work->text[at], 0, 0};
            if (lowered && c[0] == 0x3a3 && cased_beside(work, word, at, -1)) {
                if (!cased_beside(work, word, at, 1)) c[0] = 0x3c2;
            }
            const int count = lowered ? translate(c[0], c, TABLE(qtl_unicode_lower, 4)) : 1;
            for (int n = 0; n < count; n++) length = spell(work, length, c[n]);
        }
        if (length > QTL_MAX_CHARACTERS) return NO_ROOM;
        int taken = length;
        const int place = longest_entry(work->spelling, &taken);
        if (place >= 0 && taken == length) return place;
    }
    return NO_ENTRY;
}

/* Adds the word's vector to work->word. An unknown word's is zero. */
static int add_word(qtl_work *work, int word)
{
    const int place = entry_of(work, word);
    if (place >= 0) add_entry(work->word, place);
    return place == NO_ROOM ? QTL_TOO_LONG : QTL_OK;
}

% endif
% if refuses
static int is_punctuation(const qtl_work *work, int word)
{
    for (int at = work->starts[word]; at < work->ends[word]; at++) {
        if (!(role(work->text[at]) & IS_PUNCTUATION)) return 0;
    }
    return 1;
}

/* A step of FNV-1a. */
static void digest(uint64_t *so_far, uint32_t c) { *so_far = (*so_far ^ c) * 0x100000001b3u; }

/* Whether over a quarter of the words are unknown, punctuation aside unless it is all there is.
 * Also digests the known words and the unknown ones, whatever their letter case. */
static int too_many_unknown(qtl_work *work, int words, uint64_t digests[2])
{
    int only_punctuation = 1, counts[2] = {0, 0};
    for (int word = 0; word < words; word++) only_punctuation &= is_punctuation(work, word);
    digests[0] = digests[1] = 0xcbf29ce484222325u;
    for (int word = 0; word < words; word++) {
        if (!only_punctuation && is_punctuation(work, word)) continue;
        const int unknown = entry_of(work, word) < 0;
        for (int at = work->starts[word]; at < work->ends[word]; at++) {
            uint32_t folded[3];
            const int count = translate(work->text[at], folded, TABLE(qtl_unicode_folded, 4));
            for (int n = 0; n < count; n++) digest(&digests[unknown], folded[n]);
        }
        digest(&digests[unknown], 0);
        counts[unknown]++;
    }
    return 4 * counts[1] > counts[0] + counts[1];
}

% if program.sentences == 2
static int only_unknown_words_differ(const qtl_work *work)
{
    return work->digests[0][0] == work->digests[1][0] && work->digests[0][1] != work->digests[1][1];
}

% endif
% endif

/* ---- From text to words ---- */

enum { IS_OTHER, IS_SPACE, IS_LETTER, IS_DIGIT };

/* Two bits of kind, one for whether c can compose with what precedes it, and its combining class. */
static int traits(uint32_t c) { return *row_for(c, TABLE(qtl_unicode_traits, 1)) & 2047; }
static int kind_of(uint32_t c) { return traits(c) & 3; }
static int in_word(uint32_t c) { return kind_of(c) >= IS_LETTER; }
static int combining_class(uint32_t c) { return c < 0x300 ? 0 : traits(c) >> 3; }

/* Adds c to the text, taken apart and with its accents in order. Returns the new length.
 * A row of the pairs has the whole, its accent's number and whether the two compose; then its base. */
static int decompose(qtl_work *work, int length, uint32_t c)
{
    const uint32_t *pair = c < 0x80 ? 0 : row_for(c, TABLE(qtl_unicode_pairs, 2));
    if (pair && pair[0] >> 11 == c) {
        const uint32_t accent = qtl_unicode_accents[pair[0] >> 1 & 1023];
        length = decompose(work, length, pair[1]);
        return accent ? decompose(work, length, accent) : length;
    }
    if (length < QTL_MAX_CHARACTERS) {
        const int rank = combining_class(c);
        int at = length;
        for (; rank && at && combining_class(work->text[at - 1]) > rank; at--) {
            work->text[at] = work->text[at - 1];
        }
        work->text[at] = c;
    }
    return length + 1;
}

/* The one character for these two, or 0. Hangul's syllables are computed. */
static uint32_t composite(uint32_t base, uint32_t c)
{
    const uint32_t lead = base - 0x1100, vowel = c - 0x1161, syllable = base - 0xac00;
    if (lead < 19 && vowel < 21) return 0xac00 + (lead * 21 + vowel) * 28;
    if (syllable < 11172 && syllable % 28 == 0 && c - 0x11a8 < 27) return base + c - 0x11a7;
    if (c < 0x300 || !(traits(c) & 4)) return 0;
    for (unsigned at = 0; at < sizeof qtl_unicode_pairs / sizeof *qtl_unicode_pairs; at += 2) {
        const uint32_t whole = qtl_unicode_pairs[at];
        if (qtl_unicode_pairs[at + 1] != base || !(whole & 1)) continue;
        if (qtl_unicode_accents[whole >> 1 & 1023] == c) return whole >> 11;
    }
    return 0;
}

/* Fills work->text, with plain quotes and in Unicode's normal form C, and ends it with 0. */
static int normalize(qtl_work *work, const char *text)
{
    int length = 0;
    while (*text) {
        uint32_t plain[3];
        const uint32_t c = decode(&text);
        if (!c) return QTL_BAD_UTF8;
        const int count = translate(c, plain, TABLE(qtl_unicode_plain, 4));
        for (int n = 0; n < count; n++) length = decompose(work, length, plain[n]);
        if (length > QTL_MAX_CHARACTERS) return QTL_TOO_LONG;
    }
    int kept = 0, base = -1, last_rank = 0;
    for (int at = 0; at < length; at++) {
        const uint32_t c = work->text[at];
        const int rank = combining_class(c);
        const int reaches = base >= 0 && (base == kept - 1 || last_rank < rank);
        const uint32_t whole = reaches ? composite(work->text[base], c) : 0;
        if (whole) {
            work->text[base] = whole;
        } else {
            if (!rank) base = kept;
            work->text[kept++] = c, last_rank = rank;
        }
    }
    work->text[kept] = 0;
    return QTL_OK;
}

static uint32_t ascii_lower(uint32_t c) { return c - 'A' < 26 ? c + ('a' - 'A') : c; }

/* The length of `start`, if the text starts so in any letter case, or else 0. */
static int starts_with(const uint32_t *text, const char *start)
{
    int length = 0;
    for (; start[length]; length++) {
        if (ascii_lower(text[length]) != (uint8_t)start[length]) return 0;
    }
    return length;
}

/* The same for the first of a list that no letter or digit follows. */
static int starts_with_one(const uint32_t *text, const char *const *list)
{
    for (; *list; list++) {
        const int length = starts_with(text, *list);
        if (length && !in_word(text[length])) return length;
    }
    return 0;
}

static const char *const clitics[] = {
    {{ tokens.CLITICS|map("string")|join(", ") }}, 0
};
static const char *const abbreviations[] = {
    {% filter wordwrap(96, wrapstring="\n    ") %}{% for word in tokens.ABBREVIATIONS %}{{ (word ~ ".")|string }}, {% endfor %}0{% endfilter %}
};

/* Whether text[0] and the character after it stay within a word: t-shirt, o'clock, 1,000. */
static int joins(const uint32_t *text)
{
    switch (text[0]) {
    {% for joiner in tokens.JOINERS %}{{ " " if not loop.first }}case {{ "%#x"|format(joiner|ord) }}:{% endfor %}
        return in_word(text[1]);
    case ',': case ':':
        return kind_of(text[-1]) == IS_DIGIT && kind_of(text[1]) == IS_DIGIT;
    default:
        return 0;
    }
}

/* The length of the word or the punctuation that starts the text. The first rule that fits counts. */
static int token_length(const uint32_t *text)
{
    int length = 0, at = starts_with(text, "http://") + starts_with(text, "https://");
    for (; at && text[at] && kind_of(text[at]) != IS_SPACE; at++) {
        if (text[at] == '/' || in_word(text[at])) length = at + 1;
    }
    if (length) return length;

    while (ascii_lower(text[length]) - 'a' < 26 && text[length + 1] == '.') length += 2;
    if (length >= 4 && !in_word(text[length])) return length; /* U.S. */

    if ((length = starts_with_one(text, abbreviations))) return length;
    if (starts_with(text, "cannot") && !in_word(text[6])) return 3;
    if ((length = starts_with_one(text, clitics))) return length;

    length = 1;
    if (in_word(text[0])) {
        while (!starts_with_one(text + length, clitics)) {
            if (in_word(text[length])) length += 1;
            else if (joins(text + length)) length += 2;
            else break;
        }
    } else if (text[0] == '.' || text[0] == '-') {
        while (text[length] == text[0]) length++;
    } else if (text[0] == '`' || text[0] == '\'') {
        length += text[1] == text[0];
    }
    return length;
}

/* Fills work->starts and work->ends, and counts the words. */
static int tokenize(qtl_work *work, int *words)
{
    *words = 0;
    for (int at = 0; work->text[at];) {
        if (kind_of(work->text[at]) == IS_SPACE) {
            at++;
            continue;
        }
        if (*words == QTL_MAX_WORDS) return QTL_TOO_LONG;
        work->starts[*words] = (uint16_t)at;
        at += token_length(work->text + at);
        work->ends[(*words)++] = (uint16_t)at;
    }
    return *words ? QTL_OK : QTL_EMPTY;
}


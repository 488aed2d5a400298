/* The words that exported C finds in a text, each followed by a 0. Returns their end. */

#include "qtl.c"

int words_of(qtl_work *work, const char *text, uint32_t *out)
{
    int words = 0, length = 0;
    if (normalize(work, text) || tokenize(work, &words)) return 0;
    for (int word = 0; word < words; word++) {
        for (int at = work->starts[word]; at < work->ends[word]; at++) out[length++] = work->text[at];
        out[length++] = 0;
    }
    return length;
}

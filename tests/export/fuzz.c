/* Random text and trees for an exported model that scores. Usage: fuzz ROUNDS SEED
 *
 * Each input has an allocation of exactly its size. Each call is made twice, on different
 * leftovers, and must end the same way. It prints how often each code came. */

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "qtl.h"

#define ANY(array) array[rand() % (sizeof array / sizeof *array)]

static const char *const parts[] = {
    " ", " ", " a ", " dog ", "man", "is", "n't", "'", "s", ".", ",", "1", "-", "http://", "U.S.",
    "cannot", "Mr.", "\xc3\xa9", "\xcc\x81", "\xcc\xa3", "\xcd\x84", "\xe1\xbe\x82", "\xce\xa3",
    "\xc4\xb0", "\xe2\x80\xa6", "\xe2\x80\x8b", "\xef\xbb\xbf", "\xe1\x84\x80", "\xe1\x85\xa1",
    "\xe1\x86\xa8", "\xf0\x9f\x98\x80", "\xf4\x8f\xbf\xbf",
};

static char *random_text(int most_parts)
{
    static char text[8 * 2000];
    const char *const favourite = rand() % 3 ? NULL : ANY(parts);
    char *end = text;
    *end = 0;
    for (int count = rand() % (most_parts + 1); count; count--) {
        end = stpcpy(end, favourite && rand() % 50 ? favourite : ANY(parts));
    }
    if (end > text && rand() % (most_parts > 3 ? 8 : 500) == 0) text[rand() % (end - text)] = (char)rand();
    return strdup(text);
}

/* Each node gets a later one as its parent: well formed for either shape, until it is spoiled. */
static qtl_tree random_tree(void)
{
    const int words = rand() % (QTL_MAX_WORDS + 2), binary = QTL_MAX_CHILDREN == 2;
    const int nodes = binary && words ? 2 * words - 1 : words, reach = 1 + rand() % (nodes + 1);
    char **texts = calloc(words, sizeof *texts);
    int *parents = calloc(nodes, sizeof *parents);
    for (int n = 0; n < words; n++) texts[n] = rand() % 9 ? strdup("dog") : random_text(rand() % 40 ? 3 : 400);
    for (int n = 0; !binary && n < nodes - 1; n++) {
        parents[n] = n + 2 + rand() % reach;
        if (parents[n] > nodes) parents[n] = nodes;
    }
    for (int n = 2 * words; binary && n < 2 * nodes;) {
        const int child = rand() % (n / 2);
        if (!parents[child]) parents[child] = n++ / 2 + 1;
    }
    if (nodes && rand() % 4 == 0) parents[rand() % nodes] = rand() % 9 ? rand() % (nodes + 3) - 1 : rand();
    return (qtl_tree){(const char *const *)texts, parents, words};
}

static void free_tree(qtl_tree tree)
{
    for (int n = 0; n < tree.count; n++) free((void *)tree.words[n]);
    free((void *)tree.words), free((void *)tree.parents);
}

int main(int argc, char **argv)
{
    static const int lengths[] = {2, 8, 8, 30, 300, 2000};
    int seen[QTL_NOT_FINITE + 1] = {0};
    qtl_work *work = malloc(sizeof *work);
    assert(argc == 3 && sizeof *work == WORK_BYTES);
    srand(atoi(argv[2]));
    for (int round = atoi(argv[1]); round; round--) {
        char *a = random_text(ANY(lengths)), *b = random_text(8);
        const qtl_tree tree = random_tree();
        int codes[2];
        float scores[2] = {-9, -9};
        for (int n = 0; n < 2; n++) {
            memset(work, n ? 0xff : rand(), sizeof *work);
            codes[n] = round % 2 ? qtl_score(work, a, b, scores + n) : qtl_score_tree(work, &tree, &tree, scores + n);
        }
        assert(codes[0] == codes[1] && scores[0] == scores[1]);
        assert(codes[0] ? scores[0] == -9 : QTL_LOWEST_SCORE <= scores[0] && scores[0] <= QTL_HIGHEST_SCORE);
        seen[codes[0]]++;
        free(a), free(b), free_tree(tree);
    }
    float score;
    assert(qtl_score(work, NULL, NULL, &score) && qtl_score_tree(work, NULL, NULL, &score));
    for (int code = 0; code <= QTL_NOT_FINITE; code++) printf("%d\n", seen[code]);
    free(work);
}

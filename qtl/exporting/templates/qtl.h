/* {{ MARK }}.
 *
 * A model in C99 that needs no library, allocates nothing and has no mutable globals.
 * Each call works in a qtl_work, which needs no setting up; give each thread its own.
 * A call returns QTL_OK, which is 0, or else an error code and leaves its results as they were.
 */

#ifndef QTL_H
#define QTL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Facts of this export, not settings: to change one, export again. */
#define QTL_MAX_WORDS {{ options.max_words }} /* of a sentence, punctuation included */
#define QTL_MAX_CHARACTERS {{ max_characters }} /* of a sentence, and the bytes of one word */
#define QTL_MAX_CHILDREN {{ max_children }} /* of a node */
#define QTL_WIDTH {{ program.outputs.sentence.width }} /* of a sentence's vector */
% if header.labels
#define QTL_LABELS {{ header.labels|length }}
% else
#define QTL_LOWEST_SCORE ({{ header.score_range[0]|number }})
#define QTL_HIGHEST_SCORE ({{ header.score_range[1]|number }})
% endif
% if header.threshold is not none
#define QTL_THRESHOLD ({{ header.threshold|number }}) /* from here up, the second of the two {{ "labels" if header.labels else "values" }} */
% endif

enum {
    QTL_OK = 0,
    QTL_EMPTY = 1,
    QTL_TOO_LONG = 2,
    QTL_BAD_UTF8 = 3,
    QTL_BAD_TREE = 4,
    QTL_TOO_WIDE = 5,
    QTL_UNKNOWN_WORDS = 6,
    QTL_NOT_FINITE = 7
};

/* What a code means, in English. */
const char *qtl_message(int code);

/* {{ "{:,}".format(source.work_bytes) }} bytes, which is too much for a small stack. The fields are private. */
typedef struct qtl_work {
% for field in source.fields
    {{ "%-31s"|format(field.type ~ " " ~ field.name ~ ("[%d]" * field.shape|length) % field.shape ~ ";") }} /* {{ field.remark }} */
% endfor
} qtl_work;

% if binary
/* A binary tree has 2 * count - 1 parents: those of the words, then those of the inner nodes.
% else
/* A dependency tree has a parent for each word.
% endif
 * Parents count from 1, with 0 for the root. Words, like all text here, are UTF-8 ended by NUL. */
typedef struct qtl_tree {
    const char *const *words;
    const int *parents;
    int count; /* of words */
} qtl_tree;

% import "calls.c" as calls with context
% if header.labels
extern const char *const qtl_labels[QTL_LABELS];

/* A place in qtl_labels, and unless `probabilities` is NULL, that of each label. */
% else
/* How related two sentences are, on the scale of the training scores. */
% endif
% for form in calls.forms
{{ calls.answer(form) }};
% endfor

/* A sentence's vector. */
% for form in calls.forms
{{ calls.embed(form) }};
% endfor

#ifdef __cplusplus
}
#endif

#endif

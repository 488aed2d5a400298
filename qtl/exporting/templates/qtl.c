/* {{ MARK }}.
 *
 * From the top: arithmetic, the products, the model, text, the walk over a tree, and the calls
 * that qtl.h declares. The arrays' contents come last.
 */

#include "qtl.h"

#include <float.h>

% for declaration in arrays.declarations()
extern {{ declaration }};
% endfor

% include "arithmetic.c"
% if products
% include "products.c"
% endif
/* ---- The model, from the operations in its file ---- */

% for matrix in weights.matrices.values()
static const struct {{ matrix.kind }} {{ matrix.name }} = {
    {{ matrix.fields|join(", ")|wordwrap(96, false)|indent }}
};
% endfor

/* The states of a node without children. */
static void run_leaf(qtl_work *work)
{
{{ functions.leaf.lines|join("\n") }}
}

/* The states of a node with children. */
static void run_inner(qtl_work *work)
{
{{ functions.inner.lines|join("\n") }}
}

/* From the root's states to the sentence's vector. */
static void run_readout(qtl_work *work, int side)
{
    float *sentence = work->sentences[side];
{{ functions.readout.lines|join("\n") }}
}

/* From the sentences' vectors to {{ "the labels' probabilities" if header.labels else "a score between 0 and 1" }}. */
static void run_head(qtl_work *work)
{
{{ functions.head.lines|join("\n") }}
}

% include "characters.c"
% if text_trees
% include "tokens.c"
% endif
% include "vocabulary.c"
% include "trees.c"
/* ---- The calls ---- */

% import "calls.c" as calls with context
static int give_vector(qtl_work *work, float *vector)
{
    if (!all_finite(work->sentences[0], QTL_WIDTH)) return QTL_NOT_FINITE;
    for (int i = 0; i < QTL_WIDTH; i++) vector[i] = work->sentences[0][i];
    return QTL_OK;
}

static int give_answer(qtl_work *work, {{ "int *label, float *probabilities" if header.labels else "float *score" }})
{
% if refuses and program.sentences == 2
    if (only_unknown_words_differ(work)) return QTL_UNKNOWN_WORDS;
% endif
    run_head(work);
% if header.labels
    if (!all_finite(work->answer, QTL_LABELS)) return QTL_NOT_FINITE;
% if header.threshold is none
    *label = 0;
    for (int i = 1; i < QTL_LABELS; i++) {
        if (work->answer[i] > work->answer[*label]) *label = i;
    }
% else
    *label = work->answer[QTL_LABELS - 1] >= QTL_THRESHOLD;
% endif
    for (int i = 0; probabilities && i < QTL_LABELS; i++) probabilities[i] = work->answer[i];
% else
    if (!all_finite(work->answer, 1)) return QTL_NOT_FINITE;
    *score = QTL_LOWEST_SCORE + (QTL_HIGHEST_SCORE - QTL_LOWEST_SCORE) * work->answer[0];
% endif
    return QTL_OK;
}

% for form in calls.forms
{{ calls.answer(form) }}
{
    int error = {{ form[2] }}(work, {{ calls.sentences[0] }}, 0);
% if program.sentences == 2
    if (!error) error = {{ form[2] }}(work, b, 1);
% endif
    return error ? error : give_answer(work, {{ "label, probabilities" if header.labels else "score" }});
}

{{ calls.embed(form) }}
{
    const int error = {{ form[2] }}(work, sentence, 0);
    return error ? error : give_vector(work, vector);
}

% endfor
const char *qtl_message(int code)
{
    switch (code) {
    case QTL_OK: return "no error";
    case QTL_EMPTY: return "the sentence is empty";
    case QTL_TOO_LONG: return "the sentence has over {{ options.max_words }} words or {{ max_characters }} characters";
    case QTL_BAD_UTF8: return "the text is not UTF-8";
    case QTL_BAD_TREE: return "the parents do not make a {{ program.shape.value }} tree";
    case QTL_TOO_WIDE: return "a node has over {{ max_children }} children";
    case QTL_UNKNOWN_WORDS: return "too many words, or all that differ, are unknown to the model";
    case QTL_NOT_FINITE: return "the model's arithmetic gave no finite number";
    default: return "no such code";
    }
}

/* ---- The arrays ---- */
% if header.labels

const char *const qtl_labels[QTL_LABELS] = {
% for label in header.labels
    {{ label|string }},
% endfor
};
% endif
% for definition in arrays.definitions()

{{ definition }}
% endfor

/* ---- The walk over a tree ---- */

static int nodes_for(int words) { return {{ "2 * words - 1" if binary else "words" }}; }

/* Checks work->parents, and finds each subtree's size and earliest word, and the root. */
static int measure(qtl_work *work, int words, int *root)
{
    const int nodes = nodes_for(words);
    int roots = 0, widest = 0;
    for (int node = 0; node < nodes; node++) work->sizes[node] = 0;
    for (int node = nodes - 1; node >= 0; node--) {
        int children = 0, height = 0;
        for (int other = 0; other < nodes; other++) children += work->parents[other] == node + 1;
% if binary
        if (children != (node < words ? 0 : 2)) return QTL_BAD_TREE;
% endif
        if (children > widest) widest = children;
        if (!work->parents[node]) roots++, *root = node;
        for (int above = node; above >= 0; above = work->parents[above] - 1) {
            if (height++ == nodes) return QTL_BAD_TREE; /* a cycle */
            work->sizes[above]++, work->firsts[above] = (uint16_t)node;
        }
    }
    return roots != 1 ? QTL_BAD_TREE : widest > QTL_MAX_CHILDREN ? QTL_TOO_WIDE : QTL_OK;
}

/* The largest child that is still to do, or -1. Taking it first keeps the stack low. */
static int next_child(const qtl_work *work, int nodes, int node)
{
    int child = -1, size = 0;
    for (int other = 0; other < nodes; other++) {
        if (work->parents[other] == node + 1 && work->sizes[other] > size) {
            child = other, size = work->sizes[other];
        }
    }
    return child;
}

/* Takes a node's children off the stack, into work->children. Returns the stack's new height. */
static int pop_children(qtl_work *work, int height, int node)
{
    work->child_count = 0;
    while (height && work->parents[work->stacked[height - 1]] == node + 1) {
        const int first = work->firsts[work->stacked[--height]];
        int k = work->child_count++;
        for (; k && work->firsts[work->stacked[work->children[k - 1]]] > first; k--) {
            work->children[k] = work->children[k - 1];
        }
        work->children[k] = (uint16_t)height;
    }
    return height;
}

/* From the words and parents in `work` to work->sentences[side], each node after its children. */
static int walk(qtl_work *work, int words, int side)
{
    int node = 0, height = 0, error = measure(work, words, &node);
    if (error) return error;
% if refuses
    if (too_many_unknown(work, words, work->digests[side])) return QTL_UNKNOWN_WORDS;
% endif
    for (; node >= 0; node = work->parents[node] - 1) {
        for (int child; (child = next_child(work, nodes_for(words), node)) >= 0;) node = child;

        clear(work->word, {{ program.inputs }});
        if (node < words && (error = add_word(work, node))) return error;
        height = pop_children(work, height, node);
        if (work->child_count) run_inner(work);
        else run_leaf(work);

        for (int state = 0; state < {{ program.leaf|length }}; state++) {
            for (int i = 0; i < {{ program.hidden }}; i++) work->states[height][state][i] = work->next[state][i];
        }
        work->stacked[height++] = (uint16_t)node, work->sizes[node] = 0;
    }
    run_readout(work, side);
    return QTL_OK;
}

static int read_parsed(qtl_work *work, const qtl_tree *tree, int side)
{
    if (!tree || tree->count < 1) return QTL_EMPTY;
    if (tree->count > QTL_MAX_WORDS) return QTL_TOO_LONG;
    if (!tree->words || !tree->parents) return QTL_BAD_TREE;
    const int nodes = nodes_for(tree->count);
    for (int node = 0; node < nodes; node++) {
        if (tree->parents[node] < 0 || tree->parents[node] > nodes) return QTL_BAD_TREE;
        work->parents[node] = (uint16_t)tree->parents[node];
    }
    for (int word = 0, length = 0; word < tree->count; word++) {
        const char *text = tree->words[word];
        if (!text) return QTL_BAD_TREE;
        work->starts[word] = (uint16_t)length;
        while (*text) {
            if (length == QTL_MAX_CHARACTERS) return QTL_TOO_LONG;
            if (!(work->text[length++] = decode(&text))) return QTL_BAD_UTF8;
        }
        work->ends[word] = (uint16_t)length;
    }
    return walk(work, tree->count, side);
}

% if text_trees
% if text_trees == "balanced"
/* A balanced tree: {{ "a span splits before its middle word, at a node for that gap" if binary else "a span's middle word is its head" }}. */
static void set_parents(uint16_t *parents, int words)
{
    for (int word = 0; word < words; word++) {
        int start = 0, end = words, parent = 0;
% if binary
        for (int middle = words / 2; end - start > 1; middle = (start + end) / 2) {
            parents[words + middle - 1] = (uint16_t)parent, parent = words + middle;
            if (word < middle) end = middle;
            else start = middle;
        }
% else
        for (int middle = words / 2; middle != word; middle = (start + end) / 2) {
            parent = middle + 1;
            if (word < middle) end = middle;
            else start = middle + 1;
        }
% endif
        parents[word] = (uint16_t)parent;
    }
}
% else
/* A chain: each word {{ "joins all the words" if binary else "heads the one" }} before it. */
static void set_parents(uint16_t *parents, int words)
{
    for (int node = 0; node < nodes_for(words); node++) {
        parents[node] = (uint16_t)({{ "node < words ? words + node + !node : " if binary }}node + 2);
    }
    parents[nodes_for(words) - 1] = 0;
}
% endif

static int read_text(qtl_work *work, const char *text, int side)
{
    int words = 0, error = text ? normalize(work, text) : QTL_EMPTY;
    if (!error) error = tokenize(work, &words);
    if (error) return error;
    set_parents(work->parents, words);
    return walk(work, words, side);
}

% endif

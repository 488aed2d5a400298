/* {{ MARK }}.
 *
 *     cc -O2 qtl_example.c qtl.c -o qtl_example
 *     ./qtl_example{{ ' "A dog is running."' if text_trees }}{{ ' "A puppy runs."' if text_trees and program.sentences == 2 }}
 */

#include <stdio.h>

#include "qtl.h"

static qtl_work work;

% if text_trees
% set suffix, sentences = "", ["argv[1]", "argv[2]"][:program.sentences]|join(", ")
int main(int argc, char **argv)
{
    if (argc != {{ 1 + program.sentences }}) {
        fprintf(stderr, "usage: %s{{ " SENTENCE" * program.sentences }}\n", argv[0]);
        return 2;
    }
% else
% set suffix, sentences = "_tree", ["&a", "&b"][:program.sentences]|join(", ")
int main(void)
{
    const int parents[] = { {{- "5, 5, 6, 6, 7, 7, 0" if binary else "2, 4, 4, 0" -}} };
% for name, noun in [("a", "dog"), ("b", "man")][:program.sentences]
    const char *const {{ name }}_words[] = {"a", "{{ noun }}", "is", "running"};
    const qtl_tree {{ name }} = { {{- name }}_words, parents, 4};
% endfor
% endif

% if header.labels
    int label;
    float probabilities[QTL_LABELS];
    const int error = qtl_classify{{ suffix }}(&work, {{ sentences }}, &label, probabilities);
% else
    float score;
    const int error = qtl_score{{ suffix }}(&work, {{ sentences }}, &score);
% endif
    if (error) {
        fprintf(stderr, "%s\n", qtl_message(error));
        return 1;
    }
% if header.labels
    printf("%s %.4f\n", qtl_labels[label], probabilities[label]);
% else
    printf("%.4f\n", score);
% endif
    return 0;
}

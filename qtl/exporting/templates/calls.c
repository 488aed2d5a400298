{# The signatures, which the header and the source share. -#}
% set forms = [("", "const char *", "read_text")] if text_trees else []
% set forms = forms + [("_tree", "const qtl_tree *", "read_parsed")]
% set sentences = ["a", "b"] if program.sentences == 2 else ["sentence"]
{% macro answer(form) -%}
int qtl_{{ "classify" if header.labels else "score" }}{{ form[0] }}(qtl_work *work, {% for name in sentences %}{{ form[1] }}{{ name }}, {% endfor -%}
{{ "int *label, float *probabilities" if header.labels else "float *score" }})
{%- endmacro %}
{% macro embed(form) -%}
int qtl_embed{{ form[0] }}(qtl_work *work, {{ form[1] }}sentence, float vector[QTL_WIDTH])
{%- endmacro %}

"""Distillation: more pairs of training sentences, scored by a teacher."""

# @package _global_
# Accuracy against file size. The distilled rows need the files that `python -m qtl.teach` writes.
grids:
  - recipe=tuned quant=bwn vectors.bits=32,1
  - recipe=tuned quant=bwn vectors.bits=1 readout.normalize=true trees=given,balanced
  - recipe=tuned quant=bwn vectors.bits=1 readout.normalize=true model=gru
  # Full precision had a search of its own, and wants far more weight decay.
  - recipe=tuned quant=none recipe.lr=0.012 recipe.weight_decay=0.5
  - recipe=distilled quant=bwn vectors.bits=1 vectors.lr=0.005 readout.normalize=true
  # Within 200,000 bytes, from two teachers, with a wide head of four bits.
  - recipe=distilled recipe.extra_pairs=taught/two.tsv recipe.epochs=20 recipe.vector_dropout=0.25
    recipe.word_dropout=0 recipe.head_dropout=0 quant=bwn layernorm=activations model.hidden=144
    model.head_hidden=192 quant_for.head=even quant_for.head.bits=4
    vectors.bits=1 vectors.lr=0.005 readout.normalize=true
  # Within 200,000 and within 100,000 bytes, on GloVe that is narrowed and rotated.
  - recipe=distilled recipe.extra_pairs=taught/two.tsv recipe.epochs=24 recipe.lr=0.006
    recipe.vector_dropout=0.1 recipe.word_dropout=0 recipe.head_dropout=0 quant=bwn model=gru
    model.hidden=192 model.head_hidden=160 quant_for.head=even quant_for.head.bits=4
    vectors.bits=1 vectors.lr=0.005 vectors.width=288 readout.normalize=true
  - recipe=distilled recipe.extra_pairs=taught/two.tsv recipe.epochs=24 recipe.lr=0.006
    recipe.vector_dropout=0.1 recipe.word_dropout=0 recipe.head_dropout=0 quant=bwn model=gru
    model.hidden=128 model.head_hidden=96 quant_for.head=even quant_for.head.bits=4
    vectors.bits=1 vectors.lr=0.005 vectors.width=160 readout.normalize=true
  # Likewise, on word pieces.
  - recipe=distilled recipe.lr=0.004 quant=bwn model=gru readout=residual readout.penalty=0
    vectors=pieces vectors.pieces=2600 vectors.lr=0.005 vectors.bits=2 vectors.width=160
  - recipe=distilled recipe.lr=0.004 quant=bwn model=gru readout=residual readout.penalty=0
    vectors=pieces vectors.pieces=2600 vectors.lr=0.005 vectors.bits=1 vectors.width=144
    quant_for.head=even quant_for.head.bits=4

hydra:
  sweeper:
    params:  # for every grid
      seed: 0,1,2,3,4

# Even levels at 1 to 8 bits, with a fitted scale for each row.
_target_: qtl.nn.quantizers.Even

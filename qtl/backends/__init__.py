"""Two ways to run a program under torch's autograd: `batched` anywhere, `fused` on a CPU."""

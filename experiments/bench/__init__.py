"""qtl's speed and memory beside its peers'. For Linux."""

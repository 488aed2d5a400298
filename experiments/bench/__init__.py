"""qtl's speed and memory beside its peers', on one thread. For Linux."""

"""Runs a program on the CPU, for training and for scoring. Nothing here imports torch.

program → phases → loops (LLVM) → steps in a workspace, which one kernel walks, height by height.
"""

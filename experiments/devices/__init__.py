"""Exported models on this processor, on an emulated Cortex-M4 and as WebAssembly."""

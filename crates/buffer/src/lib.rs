//! Pooled, aligned and lazily read buffers, and row masks.

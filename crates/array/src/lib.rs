//! Vortex array trees, the decoder and compressor interfaces, and the plain encodings.

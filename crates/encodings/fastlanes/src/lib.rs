//! FastLanes bit-packing, frame of reference, delta and run-length encodings for Vortex arrays.

//! The Vortex file container: footer, segments, checksums and the streaming writer.

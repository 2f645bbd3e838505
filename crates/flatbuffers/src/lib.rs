//! FlatBuffers tables of the Vortex file format.

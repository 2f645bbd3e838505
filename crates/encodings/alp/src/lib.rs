//! ALP and ALP-RD float encodings for Vortex arrays.

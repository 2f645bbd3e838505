//! Run-time CPU dispatch and shared block kernels.

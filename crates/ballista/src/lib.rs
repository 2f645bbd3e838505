//! Vortex tables on a Ballista cluster.

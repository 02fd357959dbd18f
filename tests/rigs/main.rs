//! Tests against real programs that a fresh clone does not have. `.ci/run` installs them.

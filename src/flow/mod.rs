//! The use cases. Each gathers facts, has the pure modules decide, and acts.

pub mod attach;
pub mod check;
pub mod disk;
pub mod doctor;
pub mod gather;
pub mod init;
pub mod land;
pub mod propose;
pub mod record;
pub mod signing;
pub mod status;
pub mod sync;
pub mod vote;

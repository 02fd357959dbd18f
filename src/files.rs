//! File operations that leave either the old state or the new one, and are safe to repeat.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result};

/// What is at `path` itself, be it a link.
pub fn inspect(path: &Path) -> Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if is_absent(&error) => Ok(None),
        found => (found.map(Some)).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// No reader sees half of it. The caller keeps other writers away.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_added_extension("draft");
    let written = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Fails if `to` exists.
pub fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    match fs::hard_link(from, to) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            let mut source = File::open(from)?;
            let mut copy = File::create_new(to)?;
            let copied = io::copy(&mut source, &mut copy);
            let dated = copied.and_then(|_| copy.set_modified(source.metadata()?.modified()?));
            dated.inspect_err(|_| drop(fs::remove_file(to)))
        }
        linked => linked,
    }
}

/// Renames a file, link or folder, also to another file system.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    let moved = || match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let draft = to.with_added_extension("countersign-draft");
            remove(&draft)?;
            copy(from, &draft)?;
            fs::rename(draft, to)?;
            remove(from)
        }
        renamed => Ok(renamed?),
    };
    moved().with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let kind = fs::symlink_metadata(from)?;
    if kind.is_symlink() {
        return symlink(&fs::read_link(from)?, to);
    } else if !kind.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(name))?;
    }
    Ok(())
}

/// Removes a file, a link or a whole folder, if it is there. It follows no link.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match inspect(path)? {
        Some(found) if found.is_dir() => fs::remove_dir_all(path),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(not(unix))]
    return std::os::windows::fs::symlink_file(target, link);
}

/// `None` where files have no such bit.
pub fn is_executable(file: &Metadata) -> Option<bool> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0);
    #[cfg(not(unix))]
    return None;
}

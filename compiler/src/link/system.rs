//! Finds the C library's and libgcc's files, as installed for the system's own compiler.

use crate::failure::Result;
use crate::options::{Options, with_variable};
use std::path::{Path, PathBuf};

/// Under the root. Debian uses the first two, Fedora and SUSE the next two, and Arch the last.
const LIBRARY_FOLDERS: [&str; 6] =
    ["usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu", "usr/lib64", "lib64", "usr/lib", "lib"];

pub struct System {
    /// The folders that are searched for libraries after the user's.
    pub folders: Vec<PathBuf>,
}

impl System {
    pub fn find(options: &Options) -> System {
        let standard = LIBRARY_FOLDERS.map(|folder| options.root().join(folder));
        let folders = with_variable(&options.link.tool_folders, "LIBRARY_PATH").chain(libgcc_folder(options.root()));
        System { folders: folders.chain(standard).filter(|folder| folder.is_dir()).collect() }
    }

    pub fn file(&self, name: &str) -> Option<PathBuf> {
        self.folders.iter().map(|folder| folder.join(name)).find(|path| path.exists())
    }

    pub fn required_files(&self, names: &[&str]) -> Result<Vec<PathBuf>> {
        let advice = "install the development files of the C library and of libgcc (on Debian, libc6-dev and gcc)";
        names.iter().map(|name| Ok(self.file(name).ok_or_else(|| format!("cannot find {name}; {advice}"))?)).collect()
    }
}

/// Whether one of the system's folders has this very library, or a link to it.
pub fn is_found_by_loader(folder: &Path, library: &str) -> bool {
    let Ok(file) = folder.join(library).canonicalize() else { return false };
    let is_it = |standard| Path::new("/").join(standard).join(library).canonicalize().is_ok_and(|found| found == file);
    LIBRARY_FOLDERS.into_iter().any(is_it)
}

/// The newest `lib/gcc/TRIPLE/VERSION` for this machine.
fn libgcc_folder(root: &Path) -> Option<PathBuf> {
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let triples = ["usr/lib/gcc", "usr/lib64/gcc"].into_iter().flat_map(|folder| entries(root.join(folder)));
    let is_ours = |name: &str| name.starts_with("x86_64-") && name.contains("linux") && !name.ends_with("x32");
    let triples = triples.filter(|triple| is_ours(&triple.file_name().to_string_lossy()));
    let versions =
        triples.flat_map(|triple| entries(triple.path())).filter(|entry| entry.path().join("crtbeginS.o").exists());
    let number = |name: &str| name.split('.').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>();
    versions.map(|entry| (number(&entry.file_name().to_string_lossy()), entry.path())).max().map(|(_, path)| path)
}

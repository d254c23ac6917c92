//! The `ld` command: the start files, the user's inputs in their order, the runtime if it is needed, and the C library.

mod device_check;
mod inputs;
mod system;

pub use system::System;

use crate::failure::Result;
use crate::options::{Input, Link, Options};
use crate::{output, runtime, tool};
use std::path::{Path, PathBuf};
use std::process::Command;

const DYNAMIC_LINKER: &str = "/lib64/ld-linux-x86-64.so.2";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Relocatable,
    Shared,
    Dynamic { pie: bool },
    Static { pie: bool },
}

impl Kind {
    fn of(link: &Link) -> Kind {
        match link {
            Link { relocatable: true, .. } => Kind::Relocatable,
            Link { shared: true, .. } => Kind::Shared,
            Link { is_static: true, .. } => Kind::Static { pie: link.pie == Some(true) },
            _ => Kind::Dynamic { pie: link.pie != Some(false) },
        }
    }

    fn arguments(self) -> &'static [&'static str] {
        match self {
            Kind::Relocatable => &["-r"],
            Kind::Shared => &["-shared"],
            Kind::Dynamic { pie: true } => &["-pie", "-dynamic-linker", DYNAMIC_LINKER],
            Kind::Dynamic { pie: false } => &["-dynamic-linker", DYNAMIC_LINKER],
            Kind::Static { pie: true } => &["-static", "-pie", "--no-dynamic-linker", "-z", "text"],
            Kind::Static { pie: false } => &["-static"],
        }
    }

    /// The files that go before and after everything else.
    fn start_files(self) -> [&'static [&'static str]; 2] {
        const END_PIC: &[&str] = &["crtendS.o", "crtn.o"];
        const END: &[&str] = &["crtend.o", "crtn.o"];
        match self {
            Kind::Relocatable => [&[], &[]],
            Kind::Shared => [&["crti.o", "crtbeginS.o"], END_PIC],
            Kind::Dynamic { pie: true } => [&["Scrt1.o", "crti.o", "crtbeginS.o"], END_PIC],
            Kind::Dynamic { pie: false } => [&["crt1.o", "crti.o", "crtbegin.o"], END],
            Kind::Static { pie: true } => [&["rcrt1.o", "crti.o", "crtbeginS.o"], END_PIC],
            Kind::Static { pie: false } => [&["crt1.o", "crti.o", "crtbeginT.o"], END],
        }
    }
}

/// Links the inputs into `path`. `objects` holds the object of each source among them.
pub fn link(objects: &[Vec<u8>], path: &Path, options: &Options) -> Result<()> {
    let (kind, system) = (Kind::of(&options.link), System::find(options));
    let [start, end] = if options.link.omits_start_files { [&[][..]; 2] } else { kind.start_files() };
    let mut ld = Command::new(tool::locate(options.link.linker.as_deref().unwrap_or("ld"), options));
    ld.args(["-m", "elf_x86_64"]).args(kind.arguments()).arg("-o").arg(path);
    if kind != Kind::Relocatable {
        ld.args(["--eh-frame-hdr", "--build-id", "--hash-style=gnu", "-z", "relro"]);
    }
    if !options.sysroot.as_os_str().is_empty() {
        ld.arg(format!("--sysroot={}", options.sysroot.display()));
    }
    ld.args(system.required_files(start)?);
    let folders = [&options.link.library_folders[..], &system.folders].concat();
    let files = inputs::files(options, &folders);
    let has_libraries = kind != Kind::Relocatable && !options.link.omits_default_libraries;
    let is_asked_for = options.families.openacc || options.families.openmp;
    let has_runtime =
        options.link.names_runtime || (has_libraries && (is_asked_for || inputs::need_runtime(objects, &files)));
    let runtime = has_runtime.then(runtime::folder).transpose()?;
    // The runtime's folder is first, so that another installed version cannot take its place.
    ld.args(runtime.iter().chain(&folders).map(|folder| format!("-L{}", folder.display())));
    add_inputs(&mut ld, objects, options)?;

    let is_static = matches!(kind, Kind::Static { .. });
    match &runtime {
        Some(folder) if is_static || options.link.static_runtime => _ = ld.arg(folder.join(runtime::STATIC_OBJECT)),
        Some(folder) => add_shared_runtime(&mut ld, folder),
        None => {}
    }
    if has_libraries {
        add_default_libraries(&mut ld, is_static, &system, options);
    }
    ld.args(system.required_files(end)?);

    output::made_by(path, || {
        tool::run(&mut ld, options)?;
        // What a shared library lacks may come from the program that loads it.
        if has_runtime && kind != Kind::Shared {
            device_check::warn_of_missing_code(path, &files, options)
        } else {
            Ok(())
        }
    })
}

fn add_inputs(ld: &mut Command, objects: &[Vec<u8>], options: &Options) -> Result<()> {
    let folder = if objects.is_empty() { PathBuf::new() } else { output::temporary_folder()? };
    let mut objects = objects.iter().enumerate();
    for input in &options.inputs {
        match input {
            Input::Source(source) => {
                let Some((index, object)) = objects.next() else { continue };
                // The linker's messages name the object, so it is named after its source.
                let path = folder.join(format!("{index}-{}", source.local_file("o").display()));
                output::write(&path, object)?;
                ld.arg(path)
            }
            Input::Object(path) => ld.arg(path),
            Input::Library(name) => ld.arg(format!("-l{name}")),
            Input::LinkerArgument(argument) => ld.arg(argument),
        };
    }
    Ok(())
}

fn add_shared_runtime(ld: &mut Command, folder: &Path) {
    // CMake learns what OpenMP needs from the `-L` and `-l` arguments.
    ld.args(["--push-state", "--as-needed", "-Bdynamic", "-lferry", "--pop-state"]);
    if !system::is_found_by_loader(folder, runtime::SHARED_LIBRARY) {
        ld.args(["--enable-new-dtags", "-rpath"]).arg(folder);
    }
}

/// Compiled code may call `libm` and `libatomic` where GCC's would not, so those are offered too.
fn add_default_libraries(ld: &mut Command, is_static: bool, system: &System, options: &Options) {
    let atomic = system.file(if is_static { "libatomic.a" } else { "libatomic.so" }).map(|_| "-latomic");
    let unwinder = if is_static || options.link.static_libgcc { "-lgcc_eh" } else { "-lgcc_s" };
    // A group makes the linker slower, and only the static libraries refer to each other in circles.
    ld.args(is_static.then_some("--start-group"))
        .args(["-lgcc", "-lc", "--push-state", "--as-needed", "-lm"])
        .args(atomic);
    ld.args([unwinder, "-lpthread", "--pop-state"]).args(is_static.then_some("--end-group"));
}

//! Links the binaries statically on Linux, which saves a third of an empty program's start, and with
//! the code that most events run in one place (see `scripts/order-hot-code`).
//!
//! `-C target-feature=+crt-static` cannot be set from inside a package, so `cargo install` would
//! not get it. The same effect comes from linker scripts that stand in for the shared libraries.

use std::path::{Path, PathBuf};
use std::process::Command;

const STAND_INS: [(&str, &str); 7] = [
    ("gcc_s", "-l:libgcc_eh.a -l:libgcc.a"),
    ("c", "-l:libc.a -l:libgcc_eh.a -l:libgcc.a"),
    ("m", "-l:libm.a"),
    ("dl", "-l:libdl.a"),
    ("pthread", "-l:libpthread.a"),
    ("rt", "-l:librt.a"),
    ("util", "-l:libutil.a"),
];

#[expect(clippy::disallowed_methods, reason = "cargo talks to build scripts through variables")]
fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=hot-code.ld");
    println!("cargo::rerun-if-env-changed=ALFRED_LINK_DYNAMIC");
    let variable = |name| std::env::var(name).unwrap_or_default();
    let is_native_glibc = variable("TARGET").ends_with("-linux-gnu") && variable("TARGET") == variable("HOST");
    let already_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !is_native_glibc || already_static || !variable("ALFRED_LINK_DYNAMIC").is_empty() || !has_static_libc() {
        return Ok(());
    }
    let folder = PathBuf::from(variable("OUT_DIR"));
    for (name, archives) in STAND_INS {
        std::fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({archives})\n"))?;
    }
    println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
    println!("cargo::rustc-link-arg-bins=-static");
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rustc-link-arg-bins=-Wl,-T,{}/hot-code.ld", variable("CARGO_MANIFEST_DIR"));
    Ok(())
}

/// Some distributions ship it in a package of its own.
fn has_static_libc() -> bool {
    let found = Command::new("cc").arg("-print-file-name=libc.a").output();
    found.is_ok_and(|found| Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_absolute())
}

//! Links `alfred-hooks` statically on Linux, which takes a third off a short event.
//!
//! `-C target-feature=+crt-static` cannot be set for one binary, or from inside a package. The same effect
//! comes from linker scripts that stand in for the shared libraries.

use std::process::Command;

#[expect(clippy::disallowed_methods, reason = "cargo talks to build scripts through variables")]
fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs\ncargo::rerun-if-env-changed=ALFRED_LINK_DYNAMIC");
    let variable = |name| std::env::var(name).unwrap_or_default();
    let is_native_glibc = variable("TARGET").ends_with("-linux-gnu") && variable("TARGET") == variable("HOST");
    let is_chosen =
        variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") || !variable("ALFRED_LINK_DYNAMIC").is_empty();
    // Some distributions ship it in a package of its own.
    let has_static_libc =
        Command::new("cc").arg("-print-file-name=libc.a").output().is_ok_and(|found| found.stdout.starts_with(b"/"));
    if is_native_glibc && !is_chosen && has_static_libc {
        let folder = variable("OUT_DIR");
        for name in ["gcc_s", "c", "m", "dl", "pthread", "rt", "util"] {
            let own = if name == "gcc_s" { String::new() } else { format!("-l:lib{name}.a") };
            std::fs::write(format!("{folder}/lib{name}.so"), format!("GROUP({own} -l:libgcc_eh.a -l:libgcc.a)\n"))?;
        }
        for argument in [&format!("-L{folder}"), "-static", "-no-pie"] {
            println!("cargo::rustc-link-arg-bin=alfred-hooks={argument}");
        }
    }
    Ok(())
}

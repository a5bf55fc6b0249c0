//! Embedded template folders are not watched for new files unless cargo is told to.

fn main() {
    println!("cargo::rerun-if-changed=../../templates/commands");
}

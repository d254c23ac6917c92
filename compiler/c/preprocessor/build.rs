fn main() {
    // The folder is embedded whole, so a new header must cause a rebuild too.
    println!("cargo::rerun-if-changed=../include");
}

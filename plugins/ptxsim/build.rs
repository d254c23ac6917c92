fn main() {
    // The simulator's threads and its exit handler may outlive a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}

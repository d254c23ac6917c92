//! Encoding and joining images.

use ferry_abi::image::*;
use ferry_abi::kernel::Kernel;

fn function(name: &str, linkage: Linkage, remark: &str, callees: &[&str]) -> Symbol {
    let calls: String = callees.iter().map(|callee| format!("\tcall {};\n", placeholder(callee))).collect();
    let head = format!(".func {}()", placeholder(name));
    let definition = format!("{head} // {remark}\n{{\n\t.loc 0 5 1\n{calls}}}\n");
    let reference = |name: &&str| Reference { name: name.to_string(), location: Location { file: 0, line: 5 } };
    Symbol {
        name: name.to_owned(),
        linkage,
        hidden: false,
        location: Location::default(),
        host: None,
        references: callees.iter().map(reference).collect(),
        body: Body::Function {
            text: Fragment { declaration: head + ";", definition },
            indirect: false,
            dynamic_stack: false,
            frame: 100,
        },
    }
}

/// The symbols named `kernel…` are the kernels.
fn manifest(file: &str, symbols: Vec<Symbol>) -> Manifest {
    let kernels = (0..).zip(&symbols).filter(|(_, symbol)| symbol.name.starts_with("kernel"));
    let kernels = kernels.map(|(symbol, _)| Kernel { symbol, ..Kernel::default() }).collect();
    Manifest { files: vec![file.to_owned()], symbols, kernels }
}

fn kernel(name: &str, callees: &[&str]) -> Symbol {
    function(name, Linkage::Internal, "", callees)
}

#[test]
fn manifests_are_found_between_padding() {
    let manifests = vec![manifest("a.c", vec![kernel("kernel", &[])]), manifest("b.c", vec![])];
    let section = [encode(&manifests[0]), vec![0; 5], encode(&manifests[1]), vec![0; 3]].concat();
    assert_eq!(decode_all(&section), Ok(manifests));
}

#[test]
fn damaged_and_newer_images_are_refused() {
    let bytes = encode(&manifest("a.c", vec![kernel("kernel", &["f"])]));
    for index in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[index] ^= 0x40;
        assert!(decode(&damaged).is_err() && decode(&bytes[..index]).is_err(), "byte {index}");
    }
    let mut newer = bytes;
    newer[8] += 1;
    assert_eq!(decode(&newer), Err(DecodeError::Newer { version: VERSION + 1 }));
}

#[test]
fn statics_stay_apart_and_strong_beats_weak() {
    let file = |name, linkage| {
        let helper = function("helper", Linkage::Internal, name, &[]);
        let unused = function("unused", Linkage::Internal, name, &[]);
        manifest(name, vec![kernel("kernel", &["helper", "f"]), helper, unused, function("f", linkage, name, &[])])
    };
    let (a, b) = (file("a.c", Linkage::Weak), file("b\"é.c", Linkage::External));
    let module = join(&[Unit::new(&a), Unit::new(&b)], 0);
    let entries: Vec<_> = module.kernels.iter().map(|kernel| kernel.entry.clone().unwrap()).collect();
    assert_eq!(entries, ["kernel", "kernel$$1"]);
    for wanted in
        ["helper() // a.c", "call helper$$1;", ".func f() // b", ".file 2 \"b\\042\\303\\251.c\"", ".loc 2 5 1"]
    {
        assert!(module.ptx.contains(wanted), "no {wanted} in {}", module.ptx);
    }
    assert!(!module.ptx.contains("unused") && !module.ptx.contains("f() // a.c") && module.dynamic_stack.is_none());
}

#[test]
fn a_library_binds_as_its_host_code_does() {
    let library = manifest("lib.c", vec![kernel("kernel", &["f"]), function("f", Linkage::External, "library", &[])]);
    let main = manifest("main.c", vec![function("f", Linkage::External, "main", &["f"])]);
    let join_with =
        |preempted| join(&[Unit::new(&main), Unit { manifest: &library, serial: 1, owner: 1, preempted }], 1);
    assert!(join_with(&[]).ptx.contains("// library"));
    let module = join_with(&[1]);
    assert!(module.ptx.contains("// main") && module.dynamic_stack == Some(200));
}

#[test]
fn a_missing_symbol_costs_only_the_kernels_that_reach_it() {
    let log = function("log_it", Linkage::External, "", &["log_it", "fopen"]);
    let file = manifest("a.c", vec![kernel("kernel0", &["log_it"]), kernel("kernel1", &[]), log]);
    let module = join(&[Unit::new(&file)], 0);
    let message = module.kernels[0].entry.clone().unwrap_err().to_string();
    assert!(message.starts_with("'fopen' has no device version"), "{message}");
    assert!(message.ends_with("a.c:5: the region uses 'log_it'\n  a.c:5: 'log_it' uses 'fopen'"), "{message}");
    assert_eq!(module.kernels[1].entry.as_deref(), Ok("kernel1"));
    assert!(!module.ptx.contains("log_it"));
}

/// Users keep objects from earlier releases. If this fails, the change needs a new `VERSION` and a way to read this one.
#[test]
fn the_first_version_keeps_its_layout() {
    use ferry_abi::construct::{Construct, Dispatch, Item, Operand};
    use ferry_abi::device::{HostCalls, Slot};
    use ferry_abi::kernel::{Bytes, Contents, Grid, Scratch};

    let relocations = vec![Relocation { offset: 8, reference: 0, addend: -4 }];
    let variable = |initial| Body::Variable(Variable { size: 16, align: 8, initial });
    let bodies = [
        Body::Data(Fragment::default()),
        variable(Initial::Value { bytes: vec![1, 2], relocations }),
        variable(Initial::Host),
        variable(Initial::Link),
        Body::HostRegion,
        Body::Unsupported("reason".to_owned()),
    ];
    let symbols = bodies.map(|body| Symbol { body, host: Some(3), ..function("s", Linkage::Weak, "", &["f"]) });
    let mut file = manifest("a.c", [vec![kernel("kernel", &["s"])], symbols.to_vec()].concat());
    let size = Bytes { fixed: 1, per_team: 2, per_row: 3, per_thread: 4, times_word: Some(5) };
    file.kernels[0].scratch.push(Scratch { size, contents: Contents::KeptZero });
    file.kernels[0].grid = Grid::PerThread(8);
    assert_eq!(crc32fast::hash(&encode(&file)), 2559702611);

    let directive = [size_of::<Construct>(), size_of::<Item>(), size_of::<Operand>(), size_of::<Dispatch>()];
    assert_eq!(directive, [48, 24, 32, 72]);
    assert_eq!([size_of::<Image>(), size_of::<HostCalls>(), size_of::<Slot>()], [48, 264, 16704]);
}

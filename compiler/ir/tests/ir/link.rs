use ferry_ir::verify;

use crate::parsed;

const LIBRARY: &str = r#"file "lib.c"
global @scale internal size 4 = data "\02"
function @unused () {
b0:
    return
}
function @hook ()
function @twice (i32) -> (i32) {
b0(%0: i32):
    call @hook
    %1: i32 = load align 4 @scale !3:1
    return %1
}
"#;

#[test]
fn linking_copies_what_is_needed_under_free_names() {
    let mut module = parsed(
        "file \"main.c\"\nglobal @scale size 4\nfunction @unused ()\nfunction @twice (i64)\n\
         function @hook () {\nb0:\n call @twice 1:i64\n return\n}",
    );
    assert_eq!(module.link_from(&parsed(LIBRARY), |_| true).len(), 2);
    verify(&module).unwrap();
    let text = module.to_string();
    for part in [
        "function @unused ()\n",
        "function @twice internal (i32) -> (i32) {",
        "load align 4 @scale.lib !1:3:1",
        "global @scale.lib internal size 4 = data",
        "call_pointer (i64) @twice, 1:i64",
    ] {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
}

#[test]
fn extracting_keeps_what_the_roots_reach() {
    let module = parsed(LIBRARY);
    let names = module.symbols_by_name();
    let (part, map) = module.extract(&[names["twice"]], |id| id != names["scale"]);
    verify(&part).unwrap();
    assert_eq!(part.symbols().map(|id| &part.symbol(id).name).collect::<Vec<_>>(), ["hook", "twice", "scale"]);
    assert!(part.is_defined(map[&names["twice"]]) && !part.is_defined(map[&names["scale"]]));
}

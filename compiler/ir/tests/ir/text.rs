use ferry_ir::text::parse;

use crate::parsed;

#[test]
fn every_construct_round_trips() {
    let text = include_str!("everything.ir");
    assert_eq!(parsed(text).to_string(), text);
}

#[test]
fn compacting_keeps_the_text() {
    let text = include_str!("everything.ir");
    let mut module = parsed(text);
    module.functions.values_mut().filter_map(|function| function.body_mut()).for_each(|body| body.compact());
    assert_eq!(module.to_string(), text);
}

#[test]
fn errors_name_their_line() {
    for (text, error) in [
        ("function @f () {\nb:\n jump c\n}", "line 3: `c` is not defined"),
        ("function @f () {\nb:\n frob\n}", "line 3: expected an operation, found `frob`"),
        ("function @f () {\nb:\n call @g\n}", "line 3: expected a declared symbol, found `@g`"),
        ("function @f (i32) {\nb(%a: i32):\n %a: i32 = lane_index\n}", "line 3: `%a` is defined twice"),
        ("global @g\nglobal @g", "line 2: this symbol is declared twice"),
    ] {
        assert_eq!(parse(text).unwrap_err().to_string(), error);
    }
}

#[test]
fn text_cut_inside_a_body_is_refused() {
    let text = include_str!("everything.ir");
    for end in (text.find("function @main").unwrap() + 40..text.rfind('}').unwrap()).step_by(23) {
        assert!(parse(&text[..end]).is_err());
    }
}

use ferry_ir::{Body, Module, text::parse, verify};

fn with_blocks(blocks: &str) -> Module {
    let header = "global @t size 4 thread_local\nfunction @f (i32) -> (i32) {\nentry(%a: i32):";
    parse(&format!("{header}\n{}\n}}", blocks.replace('|', "\n"))).unwrap()
}

#[test]
fn broken_text_is_caught() {
    for (blocks, problem) in [
        ("return", "results do not match"),
        ("jump entry(%a)", "leads to the entry"),
        ("jump b|b(%x: i32):|return %x", "arguments do not match"),
        ("branch %a, b, b|b:|return %a", "not a bool"),
        ("%x: i32 = add %x, %a|return %x", "does not dominate"),
        ("branch 1:bool, b, c|b:|%x: i32 = add %a, %a|jump c|c:|return %x", "does not dominate"),
        ("%x: i32 = add %a, 1:i64|return %x", "types do not fit"),
        ("%x: i32 = fadd %a, %a|return %x", "types do not fit"),
        ("%x: i32 = zext %a|return %x", "types do not fit"),
        ("%x: i32 = call @f|return %x", "types do not fit"),
        ("store align 1 0:ptr, 1:bool|return %a", "types do not fit"),
        ("store align 3 0:ptr, %a|return %a", "power of two"),
        ("store align 4 @t, %a|return %a", "thread-local"),
        ("switch %a, 1 to 5: b, 5: b, default: b|b:|return %a", "overlap"),
    ] {
        let error = verify(&with_blocks(blocks)).expect_err(blocks).to_string();
        assert!(error.starts_with("invalid IR in @f") && error.contains(problem), "{blocks}: {error}");
    }
}

#[test]
fn broken_arenas_are_caught() {
    type Damage = fn(&mut Body);
    let cases: [(Damage, &str); 4] = [
        (|body| body.layout.push(body.layout[1]), "in the layout twice"),
        (|body| body.layout.truncate(1), "out of the layout"),
        (|body| body.blocks[body.layout[0]].insts.clear(), "not in the layout"),
        (|body| body.blocks[body.layout[1]].insts = body.blocks[body.layout[0]].insts.clone(), "two places"),
    ];
    for (damage, problem) in cases {
        let mut module = with_blocks("%x: i32 = add %a, %a|jump b|b:|return %x");
        verify(&module).unwrap();
        damage(module.functions.values_mut().next().unwrap().body_mut().unwrap());
        assert!(verify(&module).unwrap_err().problem.contains(problem), "{problem}");
    }
}

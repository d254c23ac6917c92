//! Keeps the manual's support matrices equal to the tables. `FERRY_UPDATE_DOCS=1` rewrites them.

use std::path::Path;
use std::{env, fs};

use ferry_ir::parallel::Family;
use ferry_offload::directive::support_matrix;

fn check(page: &str, family: Family) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(page);
    let text = fs::read_to_string(&path).expect("the page can be read");
    let (before, rest) = text.split_once("<!-- matrix -->\n").expect("the page marks the start of its matrix");
    let (found, after) = rest.split_once("<!-- end -->").expect("the page marks the end of its matrix");
    let matrix = support_matrix(family);
    if env::var_os("FERRY_UPDATE_DOCS").is_some() {
        let text = format!("{before}<!-- matrix -->\n{matrix}<!-- end -->{after}");
        return fs::write(path, text).expect("the page can be written");
    }
    assert_eq!(found, matrix, "docs/{page} is out of date; run this test with FERRY_UPDATE_DOCS=1");
}

#[test]
fn open_acc() {
    check("openacc.md", Family::OpenAcc);
}

#[test]
fn open_mp() {
    check("openmp.md", Family::OpenMp);
}

//! The hardware's modules import only those above them in `ARCHITECTURE.md`.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 11] =
    ["types", "common", "registers", "parser", "qp", "cnp", "algorithm", "rate", "multipath", "wire", "top"];

fn sources(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn no_module_imports_one_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../src");
    let mut faults = Vec::new();
    for (place, layer) in LAYERS.iter().enumerate() {
        for path in sources(&root.join(layer)) {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            let imports_below = |line: &&str| {
                let mut below = LAYERS[place + 1..].iter().chain(&["export"]);
                below.any(|lower| line.contains(&format!("crate::{lower}::")))
            };
            faults.extend(code.filter(imports_below).map(|line| format!("{}: {line}", path.display())));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

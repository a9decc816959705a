//! Doc comments as Verilog comments.

/// A comment that starts with one of these words is a directive to some tool.
const DIRECTIVES: [&str; 8] =
    ["altera", "ambit", "cadence", "exemplar", "pragma", "synopsys", "synthesis", "verilator"];

/// The lines of a doc comment up to its first heading or example, in ASCII.
pub fn comment(doc: &str) -> Vec<String> {
    let mut lines: Vec<_> =
        doc.lines().take_while(|line| !line.starts_with(['#']) && !line.starts_with("```")).collect();
    lines.truncate(lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1));
    let line = |line: &str| {
        let text: String = line.replace("[`", "`").replace("`]", "`").chars().map(ascii).collect();
        let is_directive = DIRECTIVES.iter().any(|word| text.trim_start().to_lowercase().starts_with(word));
        format!("// {}{text}", if is_directive { "- " } else { "" }).trim_end().to_string()
    };
    lines.into_iter().map(line).collect()
}

fn ascii(letter: char) -> String {
    match letter {
        'µ' => "u".into(),
        '×' | '·' => "*".into(),
        '−' | '–' | '—' | '─' => "-".into(),
        '≤' => "<=".into(),
        '≥' => ">=".into(),
        '→' => "->".into(),
        '►' => ">".into(),
        '│' => "|".into(),
        'α' => "alpha".into(),
        '²' => "^2".into(),
        _ if letter.is_ascii() => letter.into(),
        _ => "?".into(),
    }
}

/// A source file's path from its package's `src`, which is the same wherever the package was built.
pub fn source_file(path: &str) -> String {
    let path = path.replace('\\', "/");
    let start = path.rfind("/src/").or(path.rfind('/').filter(|_| std::path::Path::new(&path).is_absolute()));
    path[start.map_or(0, |slash| slash + 1)..].into()
}

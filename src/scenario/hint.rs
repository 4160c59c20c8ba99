//! Hints for syntax errors whose cause is hard to see.

/// What word processors and web pages put in place of quotes and spaces.
const TYPOGRAPHIC_CHARS: [char; 5] = ['\u{a0}', '“', '”', '‘', '’'];

/// The parser's `message`, with what to do about it where that is not obvious.
pub(super) fn describe_syntax_error(format: &str, message: &str) -> String {
    let advice = match message {
        _ if message.contains("recurs") => {
            return "values are nested too deeply; the limit is 80 in TOML and 128 in JSON".into();
        }
        _ if message.contains("carriage return") => "; save the file with LF or CRLF line ends",
        _ if message.contains("cannot extend value of type") => {
            "; where one Hadoop key is the start of another, put both in quotes"
        }
        _ => "",
    };
    format!("this is not valid {format}: {message}{advice}")
}

/// The likely cause of a syntax error on `line`, where the parser's message does not show it.
pub(super) fn suggest_cause(line: &str, is_json: bool) -> Option<String> {
    let is_wide_or_invisible = |c: &char| matches!(c, '\u{2000}'..='\u{200f}' | '\u{3000}' | '\u{feff}' | '\u{ff01}'..='\u{ff5e}');
    let start = line.trim_start();
    let first_word = start.split_whitespace().next().unwrap_or_default();
    let hint = if line.contains('\0') {
        "the line has NUL bytes, so save the file as UTF-8"
    } else if line.contains(TYPOGRAPHIC_CHARS) {
        "the line has a curly quote or a no-break space, so retype it"
    } else if let Some(character) = line.chars().find(is_wide_or_invisible) {
        let code_point = u32::from(character);
        return Some(format!(
            "the line has the wide or invisible U+{code_point:04X}, so retype it"
        ));
    } else if start.starts_with("```") {
        "remove the Markdown fence"
    } else if is_json && start.starts_with(['#', '/']) {
        "JSON has no comments, but TOML has"
    } else if start.starts_with("//") {
        "a comment starts with `#`"
    } else if start.starts_with('<') {
        "a scenario names a directory of XML site files with `conf_dir`"
    } else if !is_json && (first_word == "---" || first_word.ends_with(':')) {
        "write `key = value`, since YAML is not read"
    } else {
        return None;
    };
    Some(hint.into())
}

//! YAML in the layout that yamllint asks for. serde_norway does not indent its lists.

use serde_norway::Value;

pub fn document(value: &Value) -> String {
    format!("---\n{}", block(value, 0))
}

fn block(value: &Value, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    match value {
        Value::Mapping(fields) => fields
            .iter()
            .map(|(key, value)| format!("{indent}{}:{}", scalar(key), after_key(value, depth + 1)))
            .collect(),
        Value::Sequence(items) => items
            .iter()
            .map(|item| format!("{indent}- {}", block(item, depth + 1).trim_start()))
            .collect(),
        _ => format!("{indent}{}\n", scalar(value)),
    }
}

fn after_key(value: &Value, depth: usize) -> String {
    match value {
        Value::Mapping(fields) if !fields.is_empty() => format!("\n{}", block(value, depth)),
        Value::Sequence(items) if !items.is_empty() => format!("\n{}", block(value, depth)),
        Value::String(text) if fits_a_block(text) => {
            let indent = "  ".repeat(depth);
            let lines = text.lines().map(|line| {
                if line.is_empty() {
                    "\n".into()
                } else {
                    format!("{indent}{line}\n")
                }
            });
            format!(" |\n{}", lines.collect::<String>())
        }
        _ => format!(" {}\n", scalar(value)),
    }
}

fn fits_a_block(text: &str) -> bool {
    text.ends_with('\n')
        && !text.ends_with("\n\n")
        && !text.starts_with(char::is_whitespace)
        && text
            .chars()
            .all(|c| c == '\n' || c == ' ' || c.is_ascii_graphic())
}

fn scalar(value: &Value) -> String {
    match value {
        Value::Tagged(tagged) => format!("{} {}", tagged.tag, scalar(&tagged.value)),
        Value::String(text) if is_plain(text) => text.clone(),
        Value::String(text) => quoted(text),
        other => serde_json::json!(other).to_string(),
    }
}

/// Whether no reader of YAML could take it for anything but this text.
fn is_plain(text: &str) -> bool {
    let is_keyword = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"]
        .contains(&text.to_lowercase().as_str());
    !is_keyword
        && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && !text.ends_with(' ')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || " _-./=,+*()'".contains(c))
}

/// YAML has more line breaks than JSON escapes, so all that is not ASCII is escaped.
fn quoted(text: &str) -> String {
    let escape = |c: char| {
        if c.is_ascii() && c != '\x7f' {
            c.to_string()
        } else {
            format!("\\U{:08x}", u32::from(c))
        }
    };
    serde_json::json!(text)
        .to_string()
        .chars()
        .map(escape)
        .collect()
}

//! One box of a screen, and the ways to set text in it.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::style::{self, COMMAND, Lines};
use crate::base::error::{Error, Exit};
use crate::base::text;
use crate::ui::wizard::words::without_options;

/// The width of a row's label.
const LABEL: usize = 10;

pub struct Pane {
    area: Rect,
    pub top: Lines,
    /// These stand at the pane's foot.
    pub bottom: Lines,
}

impl Pane {
    pub fn new(area: Rect) -> Self {
        Self {
            area,
            top: Vec::new(),
            bottom: Vec::new(),
        }
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    /// The lines that are still free.
    pub fn room(&self) -> usize {
        usize::from(self.area.height).saturating_sub(self.top.len() + self.bottom.len())
    }

    pub fn add(&mut self, lines: impl Fn(&Self) -> Lines) {
        let lines = lines(self);
        self.top.extend(lines);
    }

    pub fn gap(&mut self) {
        self.top.push(Line::default());
    }

    pub fn heading(&mut self, title: &str, subtitle: &str) {
        self.add(|pane| style::bold(pane.prose(title)));
        if !subtitle.is_empty() {
            self.add(|pane| style::dim(pane.prose(subtitle)));
        }
        self.gap();
    }

    /// A title in a rule.
    pub fn section(&self, title: &str) -> Line<'static> {
        let title = cut(&format!("{title} "), self.width());
        let rule = "─".repeat(self.width().saturating_sub(title.chars().count()));
        Line::from(vec![title.bold(), rule.dim()])
    }

    pub fn prose(&self, prose: &str) -> Lines {
        self.marked("".into(), prose)
    }

    /// Prose that hangs from a mark. What it has in backticks is drawn as a command.
    pub fn marked(&self, mark: Span<'static>, prose: &str) -> Lines {
        let indent = Span::from(" ".repeat(mark.width()));
        let width = self.width().saturating_sub(mark.width()).max(1);
        let starts = std::iter::once(mark).chain(std::iter::repeat(indent));
        let mut is_command = false;
        let line = |(start, words): (Span<'static>, String)| {
            let mut line = Line::from(start);
            for (index, piece) in words.split('`').enumerate() {
                is_command ^= index > 0;
                line.push_span(if is_command {
                    piece.to_owned().fg(COMMAND)
                } else {
                    piece.to_owned().into()
                });
            }
            line
        };
        starts.zip(wrap_or_cut(prose, width)).map(line).collect()
    }

    pub fn row(&self, label: &str, value: &str) -> Lines {
        self.marked(self::label(label), value)
    }

    /// Labels and values, in two columns.
    pub fn rows(&self, rows: &[(&str, String)]) -> Lines {
        let width = rows
            .iter()
            .map(|(label, _)| label.len() + 2)
            .max()
            .unwrap_or(0);
        rows.iter()
            .flat_map(|(label, value)| self.marked(format!("{label:width$}").dim(), value))
            .collect()
    }

    pub fn notes(&self, mark: Span<'static>, notes: &[String]) -> Lines {
        let notes = notes.iter().filter_map(|note| without_options(note));
        notes
            .flat_map(|note| self.marked(mark.clone(), &note))
            .collect()
    }

    pub fn error(&self, error: &Error) -> Lines {
        [self.cause(error), self.hints(error)].concat()
    }

    pub fn cause(&self, error: &Error) -> Lines {
        let mark = if error.exit == Exit::Cancelled {
            style::half()
        } else {
            style::cross()
        };
        self.marked(mark, &text::sentence(&error.message))
    }

    pub fn hints(&self, error: &Error) -> Lines {
        let hints = error.hint.iter().flat_map(|hint| hint.lines());
        self.notes(
            "  ".into(),
            &Vec::from_iter(hints.map(|hint| hint.trim().to_owned())),
        )
    }

    /// A command that has to be broken is still one command when it is copied.
    pub fn command(&self, command: &str) -> Lines {
        let pieces = text::wrap(&text::printable(command), self.width().saturating_sub(6));
        let line = |(index, piece): (usize, &String)| {
            let prompt = if index == 0 { "  $ " } else { "    " };
            let ending = if index + 1 < pieces.len() { " \\" } else { "" };
            Line::from(vec![prompt.dim(), format!("{piece}{ending}").fg(COMMAND)])
        };
        pieces.iter().enumerate().map(line).collect()
    }

    pub fn render(mut self, frame: &mut Frame) {
        let height = usize::from(self.area.height).saturating_sub(self.bottom.len());
        if self.top.len() > height {
            let hidden = self.top.len() + 1 - height;
            self.top.truncate(height.saturating_sub(1));
            self.top
                .push(Line::from(format!("… and {hidden} more lines")).dim());
        }
        self.top.resize(height, Line::default());
        frame.render_widget(Paragraph::new([self.top, self.bottom].concat()), self.area);
    }
}

pub fn label(label: &str) -> Span<'static> {
    format!("{label:LABEL$}").dim()
}

/// One line of at most `width`, with a mark where it was cut.
pub fn cut(line: &str, width: usize) -> String {
    let line = text::printable(line);
    if line.chars().count() <= width {
        return line;
    }
    line.chars()
        .take(width.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// Wraps at spaces, and cuts what has nowhere to break, such as a path, so that none of it is hidden.
pub fn wrap_or_cut(prose: &str, width: usize) -> Vec<String> {
    let lines = text::wrap(prose, width);
    lines.iter().flat_map(|line| chunks(line, width)).collect()
}

fn chunks(line: &str, width: usize) -> Vec<String> {
    let characters: Vec<char> = text::printable(line).chars().collect();
    if characters.is_empty() {
        vec![String::new()]
    } else {
        characters
            .chunks(width.max(1))
            .map(String::from_iter)
            .collect()
    }
}

//! Themes, and how they degrade on a plainer terminal.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, bail};
use ratatui::{
    buffer::Buffer,
    style::{Color, Modifier, Style},
};
use serde::Deserialize;

use crate::{
    config::{load_toml, parse_toml, suggestion},
    files,
};

const BUILT_IN: &[(&str, &str)] = &[
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("wall", include_str!("../../themes/wall.toml")),
    (
        "colour-blind",
        include_str!("../../themes/colour-blind.toml"),
    ),
    ("nord", include_str!("../../themes/nord.toml")),
    ("gruvbox", include_str!("../../themes/gruvbox.toml")),
];

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Paint(Color);

impl TryFrom<String> for Paint {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|_| {
            format!(
                "{text:?} is not a colour; write \"#rrggbb\", a name such as \"red\", \"0\" to \
                 \"255\", or \"reset\""
            )
        })
    }
}

macro_rules! inks {
    ($($ink:ident $key:ident),*) => {
        /// What a colour is for. The keys are a contract.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Ink { $($ink),* }

        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct ThemeFile {
            base: Option<String>,
            $($key: Option<Paint>),*
        }

        impl ThemeFile {
            fn colours(&self) -> impl Iterator<Item = (Ink, Color)> + use<> {
                [$((Ink::$ink, self.$key)),*].into_iter().filter_map(|(ink, paint)| Some((ink, paint?.0)))
            }
        }
    };
}

inks!(Background background, Text text, Dim dim, Border border, Accent accent, Selection selection, Good good, Warning warning, Bad bad, Command command);

type Theme = (String, BTreeMap<Ink, Color>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    None,
    Sixteen,
    Indexed,
    True,
}

#[derive(Clone, Debug)]
pub struct Look {
    themes: Vec<Theme>,
    ascii: bool,
}

fn user_theme(path: &Path, built_in: &[Theme]) -> anyhow::Result<Theme> {
    let file: ThemeFile = load_toml(path)?;
    let name = path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();

    let find = |wanted: &str| built_in.iter().find(|(known, _)| known == wanted);
    let base = match &file.base {
        Some(base) => find(base),
        None => find(&name).or(built_in.first()),
    };
    let wrong = file.base.as_deref().unwrap_or_default();
    let (_, base) = base.ok_or_else(|| {
        anyhow!(
            "{}: there is no built-in theme `{wrong}`{}",
            path.display(),
            suggestion(wrong, BUILT_IN.iter().map(|theme| theme.0))
        )
    })?;
    Ok((
        name,
        base.clone().into_iter().chain(file.colours()).collect(),
    ))
}

fn built_in_themes() -> anyhow::Result<Vec<Theme>> {
    let mut themes = Vec::new();
    for (name, text) in BUILT_IN {
        let file: ThemeFile = parse_toml(text)?;
        themes.push(((*name).to_owned(), file.colours().collect()));
    }
    Ok(themes)
}

fn theme_files(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "toml"));
    paths.sort();
    paths
}

/// It replaces any of the same name.
fn add_theme(themes: &mut Vec<Theme>, theme: Theme) {
    themes.retain(|(name, _)| *name != theme.0);
    themes.push(theme);
}

impl Look {
    /// `folder` holds the user's own themes.
    pub fn new(
        wanted: Option<&str>,
        folder: Option<&Path>,
        depth: Depth,
        ascii: bool,
    ) -> anyhow::Result<Self> {
        let built_in = built_in_themes()?;
        let mut themes = built_in.clone();
        let mut wanted = wanted.unwrap_or("dark").to_owned();

        for path in folder.map(theme_files).unwrap_or_default() {
            match user_theme(&path, &built_in) {
                Ok(theme) => add_theme(&mut themes, theme),
                Err(error) if path.file_stem().is_some_and(|stem| *stem == *wanted) => {
                    return Err(error);
                }
                // A mistake in a theme that is not in use must not keep the console shut.
                Err(_) => {}
            }
        }

        let is_path = wanted.contains('/') || wanted.ends_with(".toml");
        if is_path {
            let theme = user_theme(Path::new(&wanted), &built_in)?;
            wanted.clone_from(&theme.0);
            add_theme(&mut themes, theme);
        }

        let Some(first) = themes.iter().position(|(name, _)| *name == wanted) else {
            let names: Vec<_> = themes.iter().map(|(name, _)| name.as_str()).collect();
            bail!(
                "there is no theme `{wanted}`; the themes are {}",
                names.join(", ")
            );
        };
        themes.rotate_left(first);

        for (ink, colour) in themes.iter_mut().flat_map(|(_, colours)| colours) {
            *colour = Self::degrade(*ink, *colour, depth);
        }
        Ok(Self { themes, ascii })
    }

    pub fn from_environment(wanted: Option<&str>, ascii: bool) -> anyhow::Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let terminal = variable("TERM").unwrap_or_default();
        let depth = match variable("COLORTERM").as_deref() {
            _ if variable("NO_COLOR").is_some() || terminal.starts_with("vt") => Depth::None,
            Some("truecolor" | "24bit") => Depth::True,
            _ if ["256", "kitty", "alacritty", "ghostty", "foot", "direct"]
                .iter()
                .any(|mark| terminal.contains(mark)) =>
            {
                Depth::Indexed
            }
            _ => Depth::Sixteen,
        };

        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .find_map(variable);
        let plain = locale.is_some_and(|name| !name.to_lowercase().contains("utf"))
            || terminal == "linux"
            || terminal.starts_with("vt");
        Self::new(
            wanted,
            files::config_dir()
                .map(|folder| folder.join("themes"))
                .as_deref(),
            depth,
            ascii || plain,
        )
    }

    pub fn next_theme(&mut self) -> &str {
        self.themes.rotate_left(1);
        self.themes.first().map_or("", |(name, _)| name)
    }

    fn colour(&self, ink: Ink) -> Color {
        self.themes
            .first()
            .and_then(|(_, colours)| colours.get(&ink))
            .copied()
            .unwrap_or_default()
    }

    fn degrade(ink: Ink, colour: Color, depth: Depth) -> Color {
        match (depth, colour) {
            (Depth::None, _) => Color::Reset,
            (Depth::Indexed, Color::Rgb(red, green, blue)) => {
                Color::Indexed(nearest_indexed([red, green, blue]))
            }
            // The terminal's own ground is not known, so only hues are kept.
            (Depth::Sixteen, Color::Rgb(..)) if ink <= Ink::Border || ink == Ink::Selection => {
                Color::Reset
            }
            (Depth::Sixteen, Color::Rgb(red, green, blue)) => nearest_hue([red, green, blue]),
            (_, colour) => colour,
        }
    }

    pub fn ink(&self, ink: Ink) -> Style {
        let faint = matches!(ink, Ink::Dim | Ink::Border) && self.colour(ink) == Color::Reset;
        Style::new().fg(self.colour(ink)).add_modifier(if faint {
            Modifier::DIM
        } else {
            Modifier::empty()
        })
    }

    pub fn bold(&self, ink: Ink) -> Style {
        self.ink(ink).add_modifier(Modifier::BOLD)
    }

    pub fn banner(&self, ink: Ink) -> Style {
        self.bold(ink).add_modifier(Modifier::REVERSED)
    }

    pub fn ground(&self) -> Style {
        self.ink(Ink::Text).bg(self.colour(Ink::Background))
    }

    pub fn selected(&self) -> Style {
        Style::new()
            .bg(self.colour(Ink::Selection))
            .add_modifier(Modifier::BOLD)
    }

    /// Swaps every glyph for ASCII if it must.
    pub fn finish(&self, buffer: &mut Buffer) {
        const SWAPS: &str = "─-━=│|╭+╮+╰+╯+┌+┐+└+┘+█#▓%░.▒~▁_▂_▃-▄-▅=▆=▇#▀\"■#□.◧%◌o✖X✔+◐~↻@▲!▶>●*○o·.•*↑^↓v→>←<▼v×x…~⏎>┃|";
        for cell in buffer
            .content
            .iter_mut()
            .filter(|cell| self.ascii && !cell.symbol().is_ascii())
        {
            let mut pairs = SWAPS
                .chars()
                .step_by(2)
                .zip(SWAPS.chars().skip(1).step_by(2));
            let braille = cell
                .symbol()
                .starts_with(|c| ('\u{2801}'..='\u{28ff}').contains(&c));
            let plain = pairs
                .find(|(glyph, _)| cell.symbol().starts_with(*glyph))
                .map_or(if braille { '*' } else { '?' }, |(_, plain)| plain);
            cell.set_char(plain);
        }
    }
}

fn nearest_indexed(rgb: [u8; 3]) -> u8 {
    let of_index = |index: u8| match index - 16 {
        cube @ 0..216 => [cube / 36, cube / 6 % 6, cube % 6]
            .map(|step| if step == 0 { 0 } else { 55 + 40 * step }),
        grey => [8 + 10 * (grey - 216); 3],
    };
    let distance = |index: &u8| {
        of_index(*index)
            .iter()
            .zip(rgb)
            .map(|(a, b)| u32::from(a.abs_diff(b)).pow(2))
            .sum::<u32>()
    };
    (16..=255).min_by_key(distance).unwrap_or(16)
}

fn nearest_hue(rgb: [u8; 3]) -> Color {
    let low = u16::from(rgb.into_iter().min().unwrap_or(0));
    let high = u16::from(rgb.into_iter().max().unwrap_or(0));
    match rgb.map(|channel| u16::from(channel) * 5 > low * 2 + high * 3) {
        [true, false, false] => Color::Red,
        [false, true, false] => Color::Green,
        [true, true, false] => Color::Yellow,
        [true, false, true] => Color::Magenta,
        [false, _, true] => Color::Cyan,
        _ => Color::Reset,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_theme_overrides_only_what_it_names() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(
            folder.path().join("mine.toml"),
            "base = \"nord\"\nbad = \"magenta\"",
        )
        .unwrap();
        std::fs::write(folder.path().join("broken.toml"), "\nacent = \"red\"").unwrap();
        let look = |name| Look::new(Some(name), Some(folder.path()), Depth::True, false);
        assert_eq!(
            [Ink::Bad, Ink::Good].map(|ink| look("mine").unwrap().colour(ink)),
            [Color::Magenta, look("nord").unwrap().colour(Ink::Good)]
        );
        assert!(
            format!("{:#}", look("broken").unwrap_err())
                .ends_with("line 2: there is no key `acent`; did you mean `accent`?")
        );
    }

    #[test]
    fn every_theme_is_whole_and_keeps_good_and_bad_apart_in_sixteen_colours() {
        for (name, _) in BUILT_IN {
            let look = Look::new(Some(name), None, Depth::Sixteen, false).unwrap();
            assert_eq!(look.themes[0].1.len(), 10, "{name}");
            assert_ne!(look.colour(Ink::Good), look.colour(Ink::Bad), "{name}");
        }
    }
}

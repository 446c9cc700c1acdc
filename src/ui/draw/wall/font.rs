//! Letters that can be read across a room.

/// Five rows of dots for each character.
fn dots(character: char) -> &'static str {
    match character.to_ascii_uppercase() {
        '0' => "### #.# #.# #.# ###",
        '1' => "##. .#. .#. .#. ###",
        '2' => "### ..# ### #.. ###",
        '3' => "### ..# ### ..# ###",
        '4' => "#.# #.# ### ..# ..#",
        '5' => "### #.. ### ..# ###",
        '6' => "### #.. ### #.# ###",
        '7' => "### ..# ..# ..# ..#",
        '8' => "### #.# ### #.# ###",
        '9' => "### #.# ### ..# ###",
        'A' => ".#. #.# ### #.# #.#",
        'B' => "##. #.# ##. #.# ##.",
        'C' => ".## #.. #.. #.. .##",
        'D' => "##. #.# #.# #.# ##.",
        'E' => "### #.. ##. #.. ###",
        'F' => "### #.. ##. #.. #..",
        'G' => ".### #... #.## #..# .###",
        'H' => "#.# #.# ### #.# #.#",
        'I' => "### .#. .#. .#. ###",
        'J' => "..# ..# ..# #.# .#.",
        'K' => "#.# #.# ##. #.# #.#",
        'L' => "#.. #.. #.. #.. ###",
        'M' => "#...# ##.## #.#.# #...# #...#",
        'N' => "#..# ##.# #.## #..# #..#",
        'O' => ".##. #..# #..# #..# .##.",
        'P' => "##. #.# ##. #.. #..",
        'Q' => ".##. #..# #..# #.#. .#.#",
        'R' => "##. #.# ##. #.# #.#",
        'S' => ".## #.. .#. ..# ##.",
        'T' => "### .#. .#. .#. .#.",
        'U' => "#.# #.# #.# #.# ###",
        'V' => "#...# #...# .#.#. .#.#. ..#..",
        'W' => "#...# #...# #.#.# ##.## #...#",
        'X' => "#.# #.# .#. #.# #.#",
        'Y' => "#.# #.# .#. .#. .#.",
        'Z' => "### ..# .#. #.. ###",
        ':' => ". # . # .",
        '/' => "..# ..# .#. #.. #..",
        '-' => ".. .. ## .. ..",
        '_' => "... ... ... ... ###",
        '#' => ".#.#. ##### .#.#. ##### .#.#.",
        '.' => ". . . . #",
        '…' => "... ... ... ... #.#",
        ' ' => ". . . . .",
        _ => "### ..# .## ... .#.",
    }
}

fn dot_row(character: char, row: usize) -> &'static str {
    dots(character).split(' ').nth(row).unwrap_or_default()
}

pub fn width(text: &str, scale: u16) -> u16 {
    let dots: usize = text
        .chars()
        .map(|character| dot_row(character, 0).len() + 1)
        .sum();
    (dots.saturating_sub(1).min(1000) as u16) * scale
}

pub fn height(scale: u16) -> u16 {
    (5 * scale).div_ceil(2)
}

/// At scale 1 a dot is half a cell, and so about square.
pub fn lines(text: &str, scale: u16) -> Vec<String> {
    let half_row = |y: u16| -> Vec<bool> {
        let glyphs: Vec<_> = text
            .chars()
            .map(|character| dot_row(character, usize::from(y / scale)))
            .collect();
        let dots = glyphs.join(".");
        dots.chars()
            .flat_map(|dot| std::iter::repeat_n(dot == '#', scale.into()))
            .collect()
    };

    let mut lines = Vec::new();
    for y in 0..height(scale) {
        let lower = half_row(2 * y + 1);
        let cell = |(x, is_upper)| match (is_upper, lower.get(x) == Some(&true)) {
            (false, false) => ' ',
            (false, true) => '▄',
            (true, false) => '▀',
            (true, true) => '█',
        };
        lines.push(half_row(2 * y).into_iter().enumerate().map(cell).collect());
    }
    lines
}

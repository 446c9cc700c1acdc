//! Draws the console, a file for each panel.
//!
//! ```text
//! header: place and feed / the five signals / tabs, or a banner beside them
//! body:   the tab's view, or a layer, or the wall in place of everything
//! footer: hints, the filter, or a message
//! ```

mod blocks;
mod canvas;
mod capacity;
mod checks;
mod header;
mod hosts;
mod layers;
mod timeline;
mod wall;
mod why;

use canvas::Canvas;
use ratatui::{
    Frame,
    layout::{Constraint::*, Layout},
    style::Modifier,
};

use super::{
    app::{App, Hits, Layer},
    items::Tab,
};

pub fn draw(frame: &mut Frame, app: &mut App) {
    let (area, look) = (frame.area(), &app.options.look);
    frame.buffer_mut().set_style(area, look.ground());
    let roomy = area.height >= 30 && area.width >= 100;
    let mut canvas = Canvas {
        buffer: frame.buffer_mut(),
        app,
        look,
        roomy,
        hits: Hits::default(),
        first_row: app.first_row,
        scroll: app.scroll,
        more: false,
    };
    match app.layer {
        Some(Layer::Plain) => layers::plain(&mut canvas, area),
        None if app.options.wall => wall::draw(&mut canvas, area),
        layer => {
            let banners = header::banners(app);
            let [top, body, bottom] = Layout::vertical([
                Length(3 + header::banner_lines(&banners, area.width).len() as u16),
                Fill(1),
                Length(1),
            ])
            .areas(area);
            header::draw(&mut canvas, top, &banners);
            match (layer, app.tab) {
                (Some(Layer::Help), _) => layers::help(&mut canvas, body),
                (Some(_), _) => layers::details(&mut canvas, body),
                (None, Tab::Why) => why::draw(&mut canvas, body),
                (None, Tab::Hosts) => hosts::draw(&mut canvas, body),
                (None, Tab::Capacity) => capacity::draw(&mut canvas, body),
                (None, Tab::Blocks) => blocks::draw(&mut canvas, body),
                (None, Tab::Timeline) => timeline::draw(&mut canvas, body),
                (None, Tab::Checks) => checks::draw(&mut canvas, body),
            }
            if !app.views.is_empty() && app.views.iter().all(|view| app.staleness(view).is_some()) {
                canvas.buffer.set_style(
                    body,
                    look.ink(super::look::Ink::Dim)
                        .remove_modifier(Modifier::BOLD),
                );
            }
            layers::footer(&mut canvas, bottom);
        }
    }
    look.finish(canvas.buffer);
    (app.hits, app.first_row, app.scroll) = (canvas.hits, canvas.first_row, canvas.scroll);
}

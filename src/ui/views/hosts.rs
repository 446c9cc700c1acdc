//! The Hosts view.

use std::collections::BTreeSet;

use ratatui::{
    layout::{Constraint::*, Layout, Margin, Rect},
    text::Line,
};

use super::Tab;
use crate::words::price;
use crate::{
    engine::{Interest, View},
    model::*,
    output::{Page, answer, host::HostCard},
    survey::{Cell, HostRow, HostState, Words},
    ui::{
        App,
        draw::{Canvas, Cells},
        look::Ink,
        row::{Opening, Owner, Row, shared},
    },
    words::count,
};

pub const TAB: Tab = Tab {
    name: "hosts",
    label: "Instances",
    noun: Some("host"),
    orders: &["trouble", "free GPUs", "age", "name"],
    interest: Interest {
        utilisation: true,
        prices: true,
        ..Interest::NONE
    },
    applies: |view| !view.survey.hosts.is_empty() || !view.survey.pools.is_empty(),
    rows: |view| shared(&view.survey.hosts),
    draw,
};

/// Who holds a sound host, or what is wrong with it.
pub fn use_or_state(canvas: &Canvas, host: &HostRow) -> Line<'static> {
    let holders: Vec<_> = host
        .holders
        .iter()
        .map(|workload| canvas.app.short_name(workload.name()))
        .collect();
    match host.state {
        HostState::Active if holders.is_empty() => canvas.cell("idle", Ink::Dim),
        HostState::Active => canvas.cell(holders.join(" "), Ink::Text),
        HostState::Booting | HostState::Draining => {
            canvas.cell(format!("◐ {}", host.state), Ink::Warning)
        }
        _ => canvas.cell(format!("✖ {}", host.state), Ink::Bad),
    }
}

fn cells(canvas: &Canvas, view: &View, host: &HostRow) -> Cells {
    let kind = view
        .snapshot
        .types
        .get(&host.type_name)
        .filter(|kind| kind.gpus > 0);
    let odd = host.software.iter().any(|(_, odd)| *odd);
    let mut cells = vec![
        Line::from(vec![
            canvas.span(&host.instance, Ink::Text),
            canvas.strong(if odd { "*" } else { "" }, Ink::Warning),
        ]),
        canvas.cell(&host.type_name, Ink::Text),
        canvas.gpus(host, canvas.roomy),
        canvas
            .cell(
                host.utilisation
                    .map_or("-".to_owned(), |percent| format!("{percent:.0}%")),
                Ink::Text,
            )
            .right_aligned(),
        use_or_state(canvas, host),
        canvas
            .cell(
                host.left.map_or(String::new(), |(cpu, _)| {
                    format!("{:.1}", f64::from(cpu.0) / 1024.0)
                }),
                Ink::Text,
            )
            .right_aligned(),
        canvas
            .cell(
                host.left
                    .map_or(String::new(), |(_, memory)| format!("{:.1}", memory.gib())),
                Ink::Text,
            )
            .right_aligned(),
        canvas.cell(
            kind.map_or(String::new(), |kind| {
                format!("{} {:.0}G", kind.gpu_model, kind.gpu_memory.gib())
            }),
            Ink::Dim,
        ),
        canvas.cell(&host.zone, Ink::Dim),
        canvas.cell(
            host.market
                .map(|market| market.to_string())
                .unwrap_or_default(),
            Ink::Dim,
        ),
        canvas.cell(
            canvas
                .app
                .short_name(host.provider.as_deref().unwrap_or("-")),
            Ink::Dim,
        ),
    ];
    cells.extend(host.software.iter().map(|(value, odd)| {
        if *odd {
            canvas.cell(format!("{value}*"), Ink::Warning)
        } else {
            canvas.cell(value, Ink::Dim)
        }
    }));
    cells
}

impl Row for HostRow {
    fn name(&self) -> &str {
        &self.instance
    }

    fn words(&self, _: &View) -> Words {
        self.words.clone()
    }

    fn position(&self, _: &View, order: &str) -> i64 {
        match order {
            "free GPUs" => -(self.gpus(&[Cell::Free]) as i64),
            "age" => self
                .since
                .map_or(i64::MIN, |since| since.0.saturating_neg()),
            _ => self.state as i64,
        }
    }

    fn cells(&self, view: &View, canvas: &Canvas) -> Cells {
        cells(canvas, view, self)
    }

    fn page(&self, view: &View, app: &App) -> Page {
        let mut page = Page::default();
        answer::facts(&mut page, &HostCard::of(view, self, app.now()).facts);
        page
    }

    fn opening(&self) -> Opening {
        Opening::Tasks(Owner::Host(self.instance.clone()))
    }

    fn link(&self) -> Link<'_> {
        Link::Instance(&self.instance)
    }
}

fn draw(canvas: &mut Canvas, area: Rect) {
    let views = &canvas.app.views;
    let unmeasured = views
        .iter()
        .all(|view| view.snapshot.utilisation.is_empty());
    let has_gpus = views.iter().any(|view| view.survey.has_gpus);
    let [list, totals, page] = Layout::vertical([
        Fill(1),
        Length(if has_gpus {
            1 + u16::from(unmeasured)
        } else {
            0
        }),
        Length(4 + canvas.frame_height()),
    ])
    .areas(area);
    let heading = [
        "INSTANCE", "TYPE", "GPUS", "BUSY", "USED BY", "vCPU", "GiB", "MODEL", "AZ", "MARKET",
        "PROVIDER", "AMI", "AGENT", "DRIVER",
    ];
    canvas.list(
        list,
        "Instances, with the vCPUs and GiB left",
        &heading,
        "No instance is known.",
    );
    let idle: usize = views.iter().map(|view| view.survey.gpus.idle).sum();
    // Prices in different currencies make no sum.
    let currencies: BTreeSet<_> = views
        .iter()
        .map(|view| view.snapshot.target.region.currency())
        .collect();
    let hourly = views
        .iter()
        .map(|view| view.survey.gpus.idle_price)
        .sum::<Option<f64>>();
    let cost = match hourly.zip(currencies.first()) {
        Some((hourly, currency)) if idle > 0 && currencies.len() == 1 => {
            format!(", {} at On-Demand prices", price(hourly * 24.0, currency))
        }
        _ => String::new(),
    };

    let mut line = vec![
        canvas.strong(count(idle, "idle GPU"), Ink::Text),
        canvas.span(
            if idle > 0 {
                format!(": {} GPU-hours a day{cost}", idle * 24)
            } else {
                String::new()
            },
            Ink::Text,
        ),
    ];
    let legend = [
        (Cell::Held, "used"),
        (Cell::Shared, "shared"),
        (Cell::Free, "free"),
        (Cell::Missing, "missing"),
        (Cell::Coming, "booting"),
    ];
    if area.width >= 115 || idle == 0 {
        line.extend(legend.into_iter().flat_map(|(cell, name)| {
            [
                canvas.span("   ", Ink::Dim),
                canvas.gpu(cell),
                canvas.span(format!(" {name}"), Ink::Dim),
            ]
        }));
    }

    let advice = canvas.cell(
        "BUSY needs the CloudWatch agent's nvidia_gpu metrics, or Container Insights.",
        Ink::Dim,
    );
    canvas.lines(totals.inner(Margin::new(1, 0)), [Line::from(line), advice]);
    canvas.selected_page(page);
}
